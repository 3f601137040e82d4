"""The best that can be made of a table whose stacks are all known. Values are in seconds."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations

from busser.glasses import MAX_STACK, Contents

MOVE = 7.0
FOUR = 4.0  # for a stack of four, which is less steady
LEFT = 600.0  # for each glass that never reaches the tray
_MOST_LIFTS = 2

Stacks = tuple[Contents, ...]


def best_value(table: Iterable[Contents], places: Iterable[Contents]) -> float:
    """Of clearing `table` onto `places`, each `EMPTY` or holding a stack."""
    return _with_lifts(_bottom_first(table), tuple(sorted(places)))


def value_of_stopping(table: Iterable[Contents], places: Iterable[Contents]) -> float:
    return -LEFT * sum(s.total for s in table) - FOUR * sum(s.total == MAX_STACK for s in places)


def _bottom_first(stacks: Iterable[Contents]) -> Stacks:
    """All big, then mixed, then all small: the only order in which stacks can share a place."""
    return tuple(sorted(stacks, key=lambda stack: (stack.big == 0, stack.small > 0, stack)))


@lru_cache(maxsize=1 << 16)
def _with_lifts(table: Stacks, places: Stacks) -> float:
    """A stack on the tray may be lifted again, to go on top of another, where that clears the table."""
    best = _fill(table, places)
    taken = [index for index, place in enumerate(places) if place.total]
    for count in range(1, _MOST_LIFTS + 1):
        if best > -MOVE * (len(table) + count):
            break
        for lifted in combinations(taken, count):
            rest = (Contents() if index in lifted else place for index, place in enumerate(places))
            value = _fill(_bottom_first((*table, *(places[i] for i in lifted))), tuple(sorted(rest)))
            best = max(best, value) if value > -LEFT else best
    return best


@lru_cache(maxsize=1 << 18)
def _fill(table: Stacks, places: Stacks) -> float:
    if not table:
        return value_of_stopping((), places)
    stack, rest = table[0], table[1:]
    best = -float("inf")
    for index, place in enumerate(places):
        if stack.may_join(place) and place not in places[:index]:
            filled = sorted((*places[:index], _like(stack.joined(place)), *places[index + 1 :]))
            best = max(best, _fill(rest, tuple(filled)) - MOVE)
    if best < -LEFT * stack.total:
        best = max(best, _fill(rest, places) - LEFT * stack.total)
    return best


def _like(place: Contents) -> Contents:
    """A stack of the same height and top, which is all that matters to what comes next."""
    return Contents(small=place.total) if place.small else place
