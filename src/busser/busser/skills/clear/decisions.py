"""What a clearing policy knows, and what it may decide. Positions are metres in the table frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from busser.arrays import Floats
from busser.geometry import apart
from busser.glasses import CONTENTS, MAX_STACK, Contents

SAME_SPOT = 0.03  # m within which two sightings are of one thing


@dataclass(frozen=True)
class StackBelief:
    id: int  # kept while the stack stands; a stack that receives another keeps its own
    position: Floats  # (3,) centre of the foot
    probabilities: Floats  # over `CONTENTS`
    place: int | None = None  # index of the tray place that it stands on
    looks: int = 1  # surveys since its view last changed
    screened: bool = False  # another stack stands between it and the camera

    @property
    def contents(self) -> Contents:
        return CONTENTS[int(np.argmax(self.probabilities))]


@dataclass(frozen=True)
class HidingPlace:
    """A patch of table never yet seen that is large enough to hold a glass."""

    behind: int  # id of the stack that hides it
    fits: tuple[Contents, ...]  # what could stand there unseen


@dataclass(frozen=True)
class Block:
    """A move that the hand cannot make now."""

    source: int  # stack id
    to: Floats | None  # None for anywhere

    def covers(self, source: int, to: Floats) -> bool:
        return source == self.source and (self.to is None or apart(self.to, to) < SAME_SPOT)


@dataclass(frozen=True)
class TableView:
    stacks: tuple[StackBelief, ...]  # on the table and on the tray
    places: Floats  # (n, 3) the tray's places
    hiding_places: tuple[HidingPlace, ...] = ()
    spare_spot: Floats | None = None  # (3,) clear table where a stack can be set aside
    blocked: tuple[Block, ...] = ()
    liftable: int = MAX_STACK  # glasses in the tallest stack that the hand can carry
    can_ask: bool = False

    def allows(self, source: int, to: Floats) -> bool:
        return not any(block.covers(source, to) for block in self.blocked)


@dataclass(frozen=True)
class Move:
    source: int  # stack id
    to: Floats  # (3,) the host's position, an empty tray place or the spare spot
    host: int | None  # id of the stack that stands there
    reason: str


@dataclass(frozen=True)
class Look:
    reason: str


@dataclass(frozen=True)
class Ask:
    stack: int
    reason: str


@dataclass(frozen=True)
class Stop:
    """No move is worth making: the table is clear, or what is left cannot go on the tray."""

    reason: str


Decision = Move | Look | Ask | Stop


class Policy(Protocol):
    def decide(self, view: TableView) -> Decision:
        """Called after every survey. A move that failed shows only as a view that has not changed."""


class Operator(Protocol):
    def listening(self) -> bool: ...

    def ask(self, stack: StackBelief) -> Contents | None:
        """What the stack holds, or None when no answer comes in time."""


@dataclass(frozen=True)
class ClearProgress:
    view: TableView
    decision: Decision
    moves: int  # made so far
    seconds_to_decide: float
