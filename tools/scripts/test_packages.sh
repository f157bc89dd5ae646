#!/usr/bin/env bash
# usage: test_packages.sh ENVIRONMENT DIST
# Uses the archive and the wheel in DIST as a user would: from another folder, with the system's
# compiler and C++ runtime. ENVIRONMENT lends only CMake, Ninja, Python and what the system lacks.
set -euo pipefail
export ORT_DISABLE_TELEMETRY=1  # or PyPI's onnxruntime reports its use over the network

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$1/bin
dist=$2
PATH=$PATH:$tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "test_packages: $1" >&2
  exit 1
}

# expect TEXT COMMAND...
expect() {
  local output
  output=$("${@:2}") || fail "${*:2} failed"
  [[ $output == *"$1"* ]] || fail "${*:2} did not print '$1', but: $output"
}

# Debian 12's libstdc++ ends at GLIBCXX_3.4.30 and CXXABI_1.3.13.
check_binaries() {
  local files
  mapfile -t files < <(find "$1" -type f \( -name '*.so*' -o -path '*/bin/tenon' \))
  [[ ${#files[@]} -gt 2 ]] || fail "$1 has no libraries"
  ! objdump -T "${files[@]}" | grep -E 'GLIBCXX_3\.4\.(3[1-9]|[4-9][0-9])|CXXABI_1\.3\.(1[4-9]|[2-9][0-9])' ||
    fail "these symbols need a newer libstdc++ than GCC 12's"
  ! objdump -T "${files[@]}" | grep -E 'GLIBC_2\.(29|[3-9][0-9])' || fail "these symbols need a newer glibc than 2.28"
  ! objdump -p "${files[@]}" | grep -E '(RPATH|RUNPATH).*[ :]/' ||
    fail "these run paths lead out of the package"
  # A program also exports its copies of the C++ runtime's variables.
  ! nm -D --defined-only --format=just-symbols "${files[@]}" |
    grep -vE '^$|:$|^tenon_|^_ZNK?R?5tenon|^PyInit__native$|^Ort[A-Za-z_]+@@?VERS_|@(GLIBC|CXXABI)' ||
    fail "$1 exports these"
}

model=$root/examples/classifier.onnxtxt
scores='scores: 0.759 0.207 0.0342'

mkdir 'unpacked here'
tar -xzf "$dist"/tenon-*.tar.gz -C 'unpacked here' --strip-components=1
package="$work/unpacked here"
check_binaries "$package"
library=$package/lib/libtenon.so
[[ -e $library ]] || library=$package/lib64/libtenon.so
[[ $(stat -L -c %s "$library") -le 10000000 ]] || fail "libtenon is larger than 10 MB"
! nm -DC --defined-only "$library" | grep -E 'core::|::Impl|Access|absl|onnx|protobuf' ||
  fail "libtenon exports these internals"
expect 'no violation' "$package/bin/tenon" optimize "$model"

"$tools/cmake" -S "$root/examples" -B examples -G Ninja --log-level=WARNING \
  -DCMAKE_PREFIX_PATH="$package" -DCMAKE_{C,CXX}_FLAGS='-Wall -Wextra -Wpedantic -Werror' \
  -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON
"$tools/cmake" --build examples
expect "$scores" examples/run_model "$model"
expect "$scores" examples/run_model_in_c "$model"
expect 'DropSliceCarelessly broke shape inference' examples/custom_transformer
expect 'y = com.example.Swish (x)' examples/custom_operator
expect 'y: -0.269 0 1.76' examples/custom_operator
expect acme.Swish "$package/bin/tenon" optimize "$root/examples/swish.onnxtxt" --plugin examples/swish_plugin.so

"$root/tests/packages/drop_in.sh" "$package" "$1/static/include/onnxruntime"

# As OpenCV and gRPC bring it.
protobuf=$(PATH=$PATH:/sbin ldconfig -p | awk '/libprotobuf\.so\./ { found = $NF } END { print found }')
[[ -n $protobuf ]] || fail "these tests need the system's protobuf, such as Debian's libprotobuf32"
for first in "$library" "$protobuf"; do
  cc "$root/tests/packages/with_protobuf.c" -I"$package/include" -Wl,--no-as-needed "$first" "$library" \
    "$protobuf" -Wl,-rpath,"$(dirname "$library")" -o with_protobuf
  expect 'created a session' ./with_protobuf "$model"
done

expect '"manylinux_2_2' "$tools/auditwheel" show "$dist"/tenon_onnx-*-manylinux_2_28_*.whl
"$tools/python" -m venv venv
venv/bin/pip install --quiet --no-compile "$dist"/tenon_onnx-*.whl
check_binaries venv/lib/python3.*[0-9][0-9]/site-packages/tenon
expect "$scores" venv/bin/python "$root/examples/run_model.py" "$model"
expect 'no violation' venv/bin/tenon optimize "$model"
expect acme.Swish venv/bin/tenon optimize "$root/examples/swish.onnxtxt" --plugin examples/swish_plugin.so
expect 3 venv/bin/python -c "import ctypes, sys
ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
import tenon
print(tenon.optimize(sys.argv[1]).nodes_after)" "$model" "$protobuf"
# PyPI's onnx has an ONNX and a protobuf of its own.
venv/bin/pip install --quiet --no-compile --no-deps --target alone "$dist"/tenon_onnx-*.whl
for modules in 'onnx, tenon' 'tenon, onnx'; do
  PYTHONPATH=alone expect 3 "$tools/python" -c "import $modules, sys
proto = tenon.optimize(onnx.parser.parse_model(open(sys.argv[1]).read())).to_proto()
onnx.checker.check_model(proto, full_check=True)
print(len(proto.graph.node))" "$model"
done
venv/bin/pip install --quiet --no-compile onnx onnxruntime pytest
venv/bin/python -m pytest -q -p no:cacheprovider "$root/tests/runtime/python" "$root/tests/packages/peers.py"
echo "test_packages: passed"
