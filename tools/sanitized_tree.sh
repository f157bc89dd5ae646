# Sourced by sanitize.sh and fuzz.sh, whose first argument is the environment's prefix.
prefix=$1
shift
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(getconf _NPROCESSORS_ONLN)

# build_tree NAME FLAGS TARGET...: builds the targets with Clang in build/NAME.
build_tree() {
  local tree=$root/build/$1 flags=$2
  shift 2
  # abseil and protobuf are not built with sanitizers, so their headers must not see that we are.
  local hidden="-Wno-builtin-macro-redefined '-D__has_feature(x)=0' -U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__"
  [[ -f $tree/build.ninja ]] ||
    cmake -S "$root" -B "$tree" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Sanitized \
      -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$prefix/bin/clang-22" \
      -DCMAKE_CXX_FLAGS="--driver-mode=g++ --gcc-toolchain=$prefix -gline-tables-only -DNDEBUG $hidden $flags" \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_LINKER_TYPE=MOLD \
      -DCMAKE_BUILD_RPATH="$prefix/lib" >&2
  ninja -C "$tree" -j "$jobs" "$@" >&2
}

# One tree serves the tests and the fuzzers, since counting coverage costs little. Optimizing would
# make it three times as slow to build. AddressSanitizer sees what the pointer checks would.
build_with_asan() {
  build_tree asan "-O0 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize=vptr,function,null,pointer-overflow \
-fno-sanitize-recover=all -fsanitize-address-outline-instrumentation -fno-sanitize-address-use-after-scope \
-fsanitize-coverage=inline-8bit-counters,pc-table" "$@"
}

# Running out of memory is an error that tenon reports.
export ASAN_OPTIONS=allocator_may_return_null=1:allow_addr2line=1:${ASAN_OPTIONS:-}
export UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS:-}
export TSAN_OPTIONS="halt_on_error=1:allow_addr2line=1:suppressions='$root/tools/tsan_suppressions.txt':${TSAN_OPTIONS:-}"
