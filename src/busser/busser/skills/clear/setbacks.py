"""Which moves have failed, and so are not to be offered again."""

from busser.errors import Failure, SkillError
from busser.skills.clear.decisions import Block, Move

_TRIES = 3
_WORTH_RETRYING = (Failure.GRASP_FAILED, Failure.HAND_NOT_SEEN, Failure.NO_PROGRESS)


class Setbacks:
    def __init__(self) -> None:
        self._failures: list[Block] = []
        self._refused: list[tuple[Block, SkillError]] = []

    def add(self, move: Move, error: SkillError) -> None:
        """Raises `error` again unless the job can go on after it."""
        block = Block(move.source, None if error.failure is Failure.GRASP_FAILED else move.to)
        if error.failure in _WORTH_RETRYING:
            self._failures.append(block)
            if sum(each.covers(move.source, move.to) for each in self._failures) < _TRIES:
                return
        elif error.failure is not Failure.UNREACHABLE:
            raise error
        self._refused.append((block, error))

    def table_changed(self) -> None:
        """What had no room may have some now."""
        self._refused = [each for each in self._refused if each[1].failure is not Failure.UNREACHABLE]

    @property
    def blocked(self) -> tuple[Block, ...]:
        return tuple(block for block, _ in self._refused)

    def cause_for(self, stacks: set[int]) -> SkillError | None:
        """Why one of these stacks could not be moved."""
        return next((error for block, error in self._refused if block.source in stacks), None)
