"""Regression tests of a transformer, for pytest."""

from slices import drop_slice

from tenon import testing


def slice_up_to(end: int) -> str:
    return f"""g (float[N, 4] x) => (y) <int64[1] start = {{0}}, int64[1] end = {{{end}}}>
        {{ part = Slice (x, start, end)  y = Relu (part) }}"""


def test_a_whole_slice_is_dropped() -> None:
    after = "g (float[N, 4] x) => (y) { y = Relu (x) }"
    testing.check_rewrite(drop_slice, slice_up_to(2**63 - 1), after)


def test_a_shorter_one_stays() -> None:
    testing.check_unchanged(drop_slice, slice_up_to(-1))


def test_no_variant_goes_wrong() -> None:
    result = testing.search_for_fault(drop_slice, slice_up_to(2**63 - 1))
    assert not result.found, str(result)
