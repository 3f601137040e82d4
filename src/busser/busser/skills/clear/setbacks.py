"""Which moves have failed, and so are not to be offered again."""

from collections import Counter
from collections.abc import Iterable

from busser.errors import Failure, SkillError
from busser.skills.clear.decisions import Move

_TRIES = 3
_WORTH_RETRYING = (Failure.GRASP_FAILED, Failure.HAND_NOT_SEEN, Failure.NO_PROGRESS)

Pair = tuple[int, int | None]  # the ids of a source and its host


class Setbacks:
    def __init__(self) -> None:
        self._tries: Counter[Pair] = Counter()
        self._refused: dict[Pair, SkillError] = {}

    def add(self, move: Move, error: SkillError, stacks: Iterable[int]) -> None:
        """Raises `error` again unless the job can go on after it."""
        if error.failure is Failure.UNREACHABLE:
            self._refused[move.source, move.host] = error
            return
        if error.failure not in _WORTH_RETRYING:
            raise error
        hosts = (None, *stacks) if error.failure is Failure.GRASP_FAILED else (move.host,)
        for host in hosts:
            self._tries[move.source, host] += 1
            if self._tries[move.source, host] >= _TRIES:
                self._refused[move.source, host] = error

    def table_changed(self) -> None:
        """What had no room may have some now."""
        self._refused = {pair: e for pair, e in self._refused.items() if e.failure is not Failure.UNREACHABLE}

    @property
    def blocked(self) -> frozenset[Pair]:
        return frozenset(self._refused)

    def cause_for(self, stacks: set[int]) -> SkillError | None:
        """Why one of these stacks could not be moved."""
        return next((error for (source, _), error in self._refused.items() if source in stacks), None)
