"""What both readers refuse."""

import math

from busser.pomdp.model import MAX_REWARD

MAX_FILE_BYTES = 128 << 20
MAX_ROWS = 4_000_000  # states × actions, and observations × actions
MAX_NAMES = 500_000  # states, actions or observations
MAX_CELLS = 20_000_000  # entries of a table, once wildcards are spelt out


def size_fault(states: int, actions: int, observations: int) -> str | None:
    if max(states, actions, observations) > MAX_NAMES:
        return f"more than the limit of {MAX_NAMES:,} states, actions or observations"
    if actions * max(states, observations) > MAX_ROWS:
        return f"actions × states, or actions × observations, is over the limit of {MAX_ROWS:,}"
    return None


def discount_fault(text: str, endless: bool) -> str | None:
    if not 0 <= number(text) <= 1:
        return f"expected a discount from 0 to 1, found {text[:40]!r}"
    if endless and number(text) == 1:
        return "a discount of 1 has no value without an end; give --horizon or --discount"
    return None


def number(text: str) -> float:
    """NaN unless `text` is a number of usable size."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if abs(value) <= MAX_REWARD else math.nan
