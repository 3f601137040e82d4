"""The paper's clearing policy, a baseline: it attends to two stacks at a time and has three actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from busser.arrays import Floats
from busser.errors import InputError
from busser.glasses import MAX_STACK, Contents
from busser.skills.clear.decisions import Decision, Move, StackBelief, Stop, TableView
from busser.skills.clear.paper_model import (
    PAIRS,
    PILES,
    VACANT,
    Action,
    Kind,
    Pile,
    count_likelihood,
    piles_up_to,
    solved_policy,
    source_of,
)

TRACKED = piles_up_to(MAX_STACK + 1)  # the last count stands for any above the limit
WRONG_KIND = 0.02  # likelihood of seeing the wrong sizes, relative to the right ones
SURPRISE = 0.01  # that a stack changes between surveys for no known reason


@dataclass(frozen=True)
class _Position:
    """A place on the table or the tray, and the belief over `TRACKED` about what stands there."""

    at: Floats
    stack: int | None = None
    place: int | None = None
    belief: Floats | None = None

    @property
    def pile(self) -> Pile:
        return VACANT if self.belief is None else TRACKED[int(np.argmax(self.belief))]

    @property
    def key(self) -> tuple[int | None, int | None]:
        """Tray stacks go by their place, since a stack may get a new id when it is set down."""
        return (self.stack, None) if self.place is None else (None, self.place)


class _Option(NamedTuple):
    value: float
    source: _Position
    host: _Position


class PaperPolicy:
    """One object serves one episode."""

    def __init__(self) -> None:
        self._policy = solved_policy()
        self._beliefs: dict[tuple[int | None, int | None], Floats] = {}
        self._last: _Option | None = None

    def decide(self, view: TableView) -> Decision:
        if len(view.places) != 2:
            raise InputError(f"the paper's policy needs a tray with 2 places, not {len(view.places)}")
        positions = self._observe(view)
        on_table = [each for each in positions if each.place is None]
        if not on_table:
            return Stop("the table is clear")
        on_tray = {each.place: each for each in positions}
        tray = [on_tray.get(place) or _Position(at, place=place) for place, at in enumerate(view.places)]
        tray.sort(key=lambda each: each.pile.kind)

        # Of the paper's ways to direct attention, the strongest: bigger glasses first.
        movable = [each for each in on_table if any(_possible(each, host, view) for host in tray)]
        if not movable:
            return Stop("no stack left on the table can go on the tray")
        movable.sort(key=lambda each: (each.pile.kind, -each.pile.glasses, each.stack))
        attended = [*movable, _Position(np.zeros(3))][:2]

        options = [each for each in self._options(attended, tray) if _possible(each.source, each.host, view)]
        self._last = best = max(options, key=lambda each: each.value)
        assert best.source.stack is not None
        return Move(best.source.stack, best.host.at, best.host.stack, _reason(best, tray))

    def _observe(self, view: TableView) -> list[_Position]:
        """Bayes' rule for each stack. A source that still stands on the table means a failed grasp."""
        if self._last is not None:
            _, source, host = self._last
            if not any(stack.id == source.stack and stack.place is None for stack in view.stacks):
                self._beliefs[host.key] = _joined(source, host)
            self._last = None
        positions = []
        for stack in view.stacks:
            key = _Position(stack.position, stack.id, stack.place).key
            belief = (self._beliefs.get(key, 0.0) + SURPRISE / len(TRACKED)) * _likelihood(stack)
            positions.append(_Position(stack.position, stack.id, stack.place, belief / belief.sum()))
        self._beliefs = {each.key: each.belief for each in positions if each.belief is not None}
        return positions

    def _options(self, attended: list[_Position], tray: list[_Position]) -> Iterator[_Option]:
        """The three actions. Two stacks of one kind may take the table's positions either way round."""
        alike = attended[0].pile.kind is attended[1].pile.kind
        for table in [attended, attended[::-1]][: 1 + alike]:
            values = self._policy.action_values(np.append(np.outer(_over_pairs(table), _over_pairs(tray)), 0))
            for action in Action:
                source = source_of(action, (table[0].pile, table[1].pile), (tray[0].pile, tray[1].pile))
                host = table[0] if action is Action.STACK_ON_TABLE else tray[action]
                yield _Option(values[action], table[source], host)


def _possible(source: _Position, host: _Position, view: TableView) -> bool:
    return source.stack is not None and source.pile.may_join(host.pile) and view.allows(source.stack, host.at)


def _pile_of(contents: Contents) -> Pile:
    kind = Kind.MIXED if contents.big and contents.small else Kind.BIG if contents.big else Kind.SMALL
    return Pile(kind, contents.total)


def _likelihood(stack: StackBelief) -> Floats:
    seen = _pile_of(stack.contents)
    sizes = [1.0 if pile.kind is seen.kind else WRONG_KIND for pile in TRACKED]
    return np.multiply(sizes, [count_likelihood(seen.glasses, pile.glasses) for pile in TRACKED])


def _chances(position: _Position) -> Iterator[tuple[Pile, float]]:
    return iter([(VACANT, 1.0)]) if position.belief is None else zip(TRACKED, position.belief, strict=True)


def _joined(source: _Position, host: _Position) -> Floats:
    belief = np.zeros(len(TRACKED))
    for above, one in _chances(source):
        for below, other in _chances(host):
            kind, glasses = above.joined(below)
            belief[TRACKED.index(Pile(kind, min(glasses, MAX_STACK + 1)))] += one * other
    return belief


def _over_pairs(zone: Sequence[_Position]) -> Floats:
    """A zone's belief over the model's `PAIRS`, which takes each position's likeliest kind as seen."""
    first, second = beliefs = [dict.fromkeys(PILES, 0.0) for _ in zone]
    for position, belief in zip(zone, beliefs, strict=True):
        for (kind, glasses), chance in _chances(position):
            if kind is position.pile.kind:
                belief[Pile(kind, min(glasses, MAX_STACK))] += chance
    joint = np.array([first[one] * second[other] for one, other in PAIRS])
    return joint / joint.sum()


def _in_words(pile: Pile) -> str:
    if pile.kind is Kind.MIXED:
        return f"{pile.glasses} glasses, small in big"
    size = pile.kind.name.lower()
    return f"a {size} glass" if pile.glasses == 1 else f"{pile.glasses} {size} glasses"


def _reason(option: _Option, tray: list[_Position]) -> str:
    source, host = option.source.pile, option.host.pile
    if option.host.place is None:
        return f"stack {_in_words(source)} into {_in_words(host)} on the table: this frees a position"
    other = next(each.pile for each in tray if each is not option.host)
    if other == VACANT:
        why = "the tray is empty" if host == VACANT else "this keeps a place free for glasses not yet seen"
    elif not source.fits_into(other):
        why = "a small glass tops the other place"
    elif source.glasses + other.glasses >= MAX_STACK:
        why = f"the other place would hold {source.glasses + other.glasses}"
    else:
        why = "this leaves the best room for what may come"
    onto = "which is empty" if host == VACANT else f"into {_in_words(host)}"
    return f"move {_in_words(source)} to tray place {option.host.place + 1}, {onto}: {why}"
