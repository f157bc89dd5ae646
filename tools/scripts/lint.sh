#!/usr/bin/env bash
# ./dev lint [--all | --record | FILE...]
#
# clang-tidy is slow, so it reads only what has changed since the commit in .ci/linted, which passed
# it. The other checks read everything. --record also moves that mark to HEAD.
set -euo pipefail
cd "$(dirname "$0")/../.."
jobs=$(getconf _NPROCESSORS_ONLN)

sources() { git ls-files --cached --others --exclude-standard '*.c' '*.cc' '*.h'; }

changed() {
  local mark
  mark=$(cat .ci/linted)
  # That fails too if this clone lacks the commit.
  git diff --quiet "$mark" -- .clang-tidy || { sources; return; }
  git diff --name-only --diff-filter=d "$mark" -- '*.c' '*.cc' '*.h'
  git ls-files --others --exclude-standard '*.c' '*.cc' '*.h'
}

# A header is checked through a file that includes it: its own source file, or else the first.
translation_unit() {
  local includer
  if [[ $1 == *.h && -f ${1%.h}.cc ]]; then
    echo "${1%.h}.cc"
  elif includer=$(git grep --untracked -lE "#include [\"<]${1#*/include/}" -- '*.cc' '*.h'); then
    translation_unit "${includer%%$'\n'*}"
  else
    echo "$1"
  fi
}

case ${1:-} in
  '' | --record) files=$(changed) ;;
  --all) files=$(sources) ;;
  *) files=$* ;;
esac

sources | xargs clang-format --dry-run --Werror
ruff check --quiet .
ruff format --quiet --check .
mypy tools runtime/python/tenon examples
python tools/scripts/check_layers.py
if [[ -n $files ]]; then
  # clang-tidy is three times as fast with precompiled headers, and can read only Clang's.
  cmake --preset lint --log-level=WARNING >&2
  ninja -C build/lint -t targets all | sed -n 's/^\([^/].*\.pch\):.*/\1/p' |
    xargs ninja -C build/lint -j "$jobs" --quiet
  for file in $files; do translation_unit "$file"; done | sort -u |
    xargs -P "$jobs" -n 1 clang-tidy --quiet -p build/lint
fi
if [[ ${1:-} == --record ]]; then
  git diff --quiet HEAD || { echo "lint: commit first, so that HEAD is what passed" >&2; exit 1; }
  git rev-parse HEAD >.ci/linted
fi
echo "lint: clean"
