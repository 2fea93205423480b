from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iatro.disclosure import mask_count, mask_part, mask_parts, mask_share, mask_steps, spell

COUNTS = st.lists(st.integers(0, 60), max_size=8)


def test_one_to_ten_are_masked():
    assert [spell(mask_count(n)) for n in (0, 1, 10, 11, 1234)] == ["0", "masked", "masked", "11", "1,234"]


@pytest.mark.parametrize(
    ("count", "total", "shown", "share"),
    [(3, 100, None, None), (97, 100, None, None), (0, 5, None, None), (25, 100, 25, 0.25), (0, 0, 0, None)],
)
def test_a_part_gives_away_neither_itself_nor_its_complement(count, total, shown, share):
    assert mask_part(count, total) == shown
    assert mask_share(count, total) == share


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ([500, 40, 0], [500, 40, 0]),
        ([500, 40, 3, 0], [500, None, None, 0]),
        ([500, 40, 1, 1], [500, None, None, None]),
        ([500, 40, 7, 8], [500, 40, None, None]),
        ([3, 0], [None, 0]),
    ],
)
def test_parts_of_a_total(counts, shown):
    assert mask_parts(counts) == shown


@pytest.mark.parametrize(
    ("remaining", "shown"),
    [
        ([900, 897, 600, 600, 204, 200], [900, None, 600, 600, None, 200]),
        ([900, 40, 4, 0], [900, 40, None, 0]),
        ([], []),
    ],
)
def test_steps(remaining, shown):
    assert mask_steps(remaining) == shown


@settings(derandomize=True)
@given(COUNTS)
def test_subtracting_the_shown_parts_from_the_total_gives_no_small_count(counts):
    shown = mask_parts(counts)
    hidden = [count for count, value in zip(counts, shown, strict=True) if value is None]
    assert not any(value in range(1, 11) for value in shown)
    if sum(counts) > 10:
        assert sum(hidden) not in range(1, 11)
    if len(hidden) == 1:
        assert hidden == [sum(counts)] and sum(counts) <= 10


@settings(derandomize=True)
@given(COUNTS)
def test_no_two_shown_steps_differ_by_a_small_count(counts):
    shown = [value for value in mask_steps(sorted(counts, reverse=True)) if value is not None]
    assert not any(1 <= a - b <= 10 for a, b in combinations([*shown, 0], 2))
