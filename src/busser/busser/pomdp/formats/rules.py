"""A sparse table given as rules with wildcards, where a later rule overrides an earlier one."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from busser.arrays import Floats, Ints

ANY = -1


class Rules:
    """Every rule carries the position in the file that gave it, which is also its rank."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.singles: list[float] = []  # indices, value and position of one rule after another
        self._blocks: list[Floats] = []

    def add_block(self, head: Sequence[int], cells: Sequence[Ints], values: Floats, positions: Ints) -> None:
        """Rules that share their first indices."""
        block = np.empty((len(values), len(self.shape) + 2))
        block[:, : len(head)] = head
        for axis, column in enumerate([*cells, values, positions], len(head)):
            block[:, axis] = column
        self._blocks.append(block)

    @cached_property
    def _patterns(self) -> list[tuple[list[int], Ints, Floats, Floats]]:
        """For each set of axes that rules name: the axes, and the last rules' keys, values and positions."""
        rules = np.concatenate(
            [np.array(self.singles, float).reshape(-1, len(self.shape) + 2), *self._blocks]
        )
        rules = rules[np.argsort(-rules[:, -1], kind="stable")]
        codes = (rules[:, :-2] != ANY) @ (1 << np.arange(len(self.shape)))
        patterns = []
        for code in np.flatnonzero(np.bincount(codes)):
            axes = [axis for axis in range(len(self.shape)) if code >> axis & 1]
            alike = rules[codes == code]
            keys, last = np.unique(self._keys(alike[:, :-2].astype(np.int64).T, axes), return_index=True)
            patterns.append((axes, keys, alike[last, -2], alike[last, -1]))
        return patterns

    def names_axis(self, axis: int) -> bool:
        return any(axis in axes for axes, *_ in self._patterns)

    def lookup(self, cells: Sequence[Ints]) -> Floats:
        """The value of each cell. `cells` may leave out the last axes, if no rule names them."""
        result, rank = np.zeros(len(cells[0])), np.full(len(cells[0]), -1.0)
        for axes, keys, values, positions in self._patterns:
            wanted = self._keys(cells, axes)
            found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            wins = (keys[found] == wanted) & (positions[found] > rank)
            result[wins], rank[wins] = values[found[wins]], positions[found[wins]]
        return result

    def spelt_out(self) -> int:
        """How many cells the rules that are not zero cover."""
        return sum(
            int(np.count_nonzero(values)) * math.prod(self.shape) // math.prod(self.shape[a] for a in axes)
            for axes, _, values, _ in self._patterns
        )

    def matrices(self) -> list[sparse.csr_array]:
        """A table of three axes, as a matrix for each index of the first."""
        keys = np.sort(np.concatenate([np.zeros(0, np.int64), *self._covered()]))
        cells = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], self.shape)
        count, rows, columns = self.shape
        stacked = sparse.csr_array(
            (self.lookup(cells), (cells[0] * rows + cells[1], cells[2])), shape=(count * rows, columns)
        )
        return [stacked[i * rows : (i + 1) * rows] for i in range(count)]

    def last_position(self, action: int, state: int) -> int | None:
        """Of the last rule that touches a row."""
        last = -1
        for axes, keys, _, positions in self._patterns:
            first, second = np.unravel_index(keys, self.shape)[:2]
            touches = ((first == action) | (0 not in axes)) & ((second == state) | (1 not in axes))
            last = max(last, int(positions[touches].max(initial=-1)))
        return last if last >= 0 else None

    def _covered(self) -> Iterator[Ints]:
        for axes, keys, values, _ in self._patterns:
            if values.any():
                cells = keys[values != 0]
                for axis in set(range(len(self.shape))).difference(axes):
                    cells = np.add.outer(cells, np.arange(self.shape[axis]) * self._stride(axis)).ravel()
                yield cells

    def _keys(self, cells: Sequence[Ints] | Ints, axes: list[int]) -> Ints:
        keys = np.zeros(len(cells[0]), np.int64)
        for axis in axes:
            keys += cells[axis] * np.int64(self._stride(axis))
        return keys

    def _stride(self, axis: int) -> int:
        return math.prod(self.shape[axis + 1 :])


def follow(rows: sparse.csr_array, row: Ints) -> tuple[Ints, Ints, Floats]:
    """Every entry of the given rows: which of them it belongs to, its column and its value."""
    chosen = rows[row].tocoo()
    return chosen.row, chosen.col, chosen.data
