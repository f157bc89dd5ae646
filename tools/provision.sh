#!/usr/bin/env bash
# usage: provision.sh ENVIRONMENT_FILE PREFIX
# Creates a conda environment with whatever the machine has for that.
set -euo pipefail

for tool in micromamba mamba conda; do
  if command -v $tool >/dev/null; then
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true exec $tool env create --quiet --file "$1" --prefix "$2"
  fi
done

# pip sets this while it builds a wheel, to hide every package but the build's own.
unset PYTHONPATH
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
if ! { python3 -m venv "$venv" && "$venv/bin/pip" install --quiet 'py-rattler>=0.20,<1' pyyaml; }; then
  echo "install micromamba, mamba or conda, put it on PATH, and try again" >&2
  exit 1
fi
"$venv/bin/python" "$(dirname "${BASH_SOURCE[0]}")/provision.py" "$1" "$2"
