#!/usr/bin/env bash
# ./dev sanitize [address [CTEST ARGS] | thread]
#
# address: the tests under AddressSanitizer and UndefinedBehaviorSanitizer, but for those that import
#          tenon, since an ordinary Python cannot load a sanitizer's runtime.
# thread:  the concurrency tests under ThreadSanitizer.
# With no argument, both.
set -euo pipefail
source "$(dirname "$0")/sanitized_tree.sh"

address() {
  build_tree asan tenon tenon_tests
  # That test makes the same trip millions of times, and all the random graphs take minutes too.
  TENON_GRAPHS=${TENON_GRAPHS:-250} PYTEST_ADDOPTS="-k 'not test_stops_an_endless_loop'" \
    ctest --test-dir "$root/build/asan" -j "$jobs" --output-on-failure -E 'runtime/python|differential' "$@"
}

thread() {
  build_tree tsan tenon_concurrency_tests
  "$root/build/tsan/bin/tenon_concurrency_tests" --gtest_brief=1
}

case ${1:-} in
  '') address; thread ;;
  address | thread) "$@" ;;
  *) echo "usage: ./dev sanitize [address [CTEST ARGS] | thread]" >&2; exit 2 ;;
esac
