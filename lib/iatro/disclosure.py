"""Which counts of people may be shown. A count that may not comes back as None."""

from collections.abc import Sequence

LIMIT = 10
# One mark for a small count and for a large one hidden to protect it: two marks would tell them apart.
MASK = "masked"
RULE = f"Counts of 1 to {LIMIT} are masked, and so are figures that would give one back."


def is_small(count: int) -> bool:
    return 1 <= count <= LIMIT


def mask_count(count: int) -> int | None:
    """A count that stands alone."""
    return None if is_small(count) else count


def mask_part(count: int, total: int) -> int | None:
    """A count beside its total, which also gives away the complement."""
    return None if is_small(count) or is_small(total - count) or is_small(total) else count


def mask_share(count: int, total: int) -> float | None:
    """The same count as a share of its total; None also if the total is zero."""
    return None if total == 0 or mask_part(count, total) is None else count / total


def mask_parts(counts: Sequence[int]) -> list[int | None]:
    """Counts that add up to a total which is shown too, through `mask_count`.

    The next smallest are hidden with the small ones until what subtraction gives back is not small.
    """
    if not any(map(is_small, counts)):
        return list(counts)
    for ceiling in sorted({max(count, LIMIT) for count in counts}):
        hidden = [count for count in counts if 0 < count <= ceiling]
        if len(hidden) > 1 and sum(hidden) > LIMIT:
            break
    return [None if 0 < count <= ceiling else count for count in counts]


def mask_steps(remaining: Sequence[int]) -> list[int | None]:
    """Counts that never rise, such as attrition: no two that are shown differ by a small count.

    The last and the first are kept in preference, since other tables repeat them.
    """
    shown: dict[int, int] = {}
    last = len(remaining) - 1
    for position in sorted(range(len(remaining)), key=lambda position: position != last):
        count = remaining[position]
        if not any(is_small(abs(count - other)) for other in (0, *shown.values())):
            shown[position] = count
    return [shown.get(position) for position in range(len(remaining))]


def spell(count: int | None) -> str:
    """A count that has been through one of the masks, as text."""
    return MASK if count is None else f"{count:,}"
