#!/usr/bin/env bash
# ./dev test-aarch64 [CTEST ARGS]
#
# Cross-compiles tenon for aarch64, and runs tests under qemu: by default, those of the kernels and
# ONNX's node tests.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cross=$root/.conda/aarch64
tree=$root/build/aarch64
jobs=$(getconf _NPROCESSORS_ONLN)

if [[ ! -f $cross/complete ]]; then
  echo "dev: creating the cross environment in $cross" >&2
  rm -rf "$cross" "$tree"
  "$root/tools/scripts/provision.sh" --aarch64 "$cross" -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER="$cross/bin/aarch64-conda-linux-gnu-g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$root/.conda/bin/ccache" >&2
  touch "$cross/complete"
fi
[[ -f $tree/build.ninja ]] || cmake -S "$root" --preset aarch64 --log-level=WARNING >&2
ninja -C "$tree" -j "$jobs" tenon tenon_tests >&2
[[ $# -gt 0 ]] || set -- -R '^kernels/|^runtime/conformance'
ctest --test-dir "$tree" -j "$jobs" --output-on-failure -LE python "$@"
