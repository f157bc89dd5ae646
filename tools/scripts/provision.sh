#!/usr/bin/env bash
# Runs provision.py, which has the usage, in a throwaway environment with what it imports.
set -euo pipefail

# pip sets this while it builds a wheel, to hide every package but the build's own.
unset PYTHONPATH
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet 'py-rattler==0.30.*' pyyaml 'unearth==0.19.*'
"$venv/bin/python" "$(dirname "${BASH_SOURCE[0]}")/provision.py" "$@"
