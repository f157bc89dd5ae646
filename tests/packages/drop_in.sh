#!/usr/bin/env bash
# usage: drop_in.sh PACKAGE HEADERS
# Checks the pkg-config file and the libonnxruntime.so of an unpacked archive. HEADERS is the folder
# of onnxruntime_c_api.h.
set -euo pipefail
export ORT_DISABLE_TELEMETRY=1

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
lib=$(realpath "$1")/lib
[[ -e $lib/libtenon.so ]] || lib+=64
headers=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "drop_in: $1" >&2
  exit 1
}

# classifies COMMAND...
classifies() {
  [[ $("$@" "$root/examples/classifier.onnxtxt") == 'scores: 0.759 0.207 0.0342' ]] || fail "$* failed"
}

# Neither pkg-config 0.29 nor LD_PRELOAD can take a path with a space.
ln -s "$lib" lib

read -ra flags < <(PKG_CONFIG_PATH=$work/lib/pkgconfig pkg-config --cflags --libs tenon)
cc "$root/examples/run_model_in_c.c" "${flags[@]}" -o run_model_in_c
classifies env LD_LIBRARY_PATH="$lib" ./run_model_in_c

! compgen -G "$lib/libonnxruntime*" >/dev/null || fail "$lib would shadow a real onnxruntime"

# Each program is linked with a stub that has a release's soname and symbol version, and does nothing.
echo 'void* OrtGetApiBase(void) { __builtin_trap(); }' >stub.c
c++ -std=c++17 -c "$root/tests/packages/onnxruntime_client.cc" -idirafter "$headers" -o client.o
for release in 1.17.1:.so.1.17.1 1.22.0:.so.1 1.32.0:.so; do
  version=${release%:*} soname=libonnxruntime${release#*:}
  mkdir "$version"
  echo "VERS_$version { global: OrtGetApiBase; };" >stub.map
  cc -shared -fPIC stub.c -Wl,-soname,"$soname",--version-script=stub.map -o "$version/$soname"
  # shellcheck disable=SC2016
  c++ client.o "$version/$soname" -Wl,--enable-new-dtags,-rpath,'$ORIGIN' -o "$version/client"

  classifies env LD_LIBRARY_PATH="$lib/onnxruntime" "$version/client"
  classifies env LD_PRELOAD="$work/lib/onnxruntime/libonnxruntime.so" "$version/client"
  cp "$lib/onnxruntime/libonnxruntime.so" "$version/$soname"
  cp -r "$lib/libtenon.so.1" "$lib/tenon" "$version"
  classifies "$version/client"
done
echo "drop_in: passed"
