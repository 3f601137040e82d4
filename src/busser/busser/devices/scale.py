"""The protocol of whatever weighs the receiving glass."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Weight:
    stamp: float  # s, on arrival
    grams: float  # not tared


class Scale(Protocol):
    def read(self) -> list[Weight]:
        """The readings since the last call, oldest first, without waiting.

        An unreadable line gives none. Raises `SkillError` when the scale is overloaded or gone.
        """
