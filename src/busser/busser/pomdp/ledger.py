"""Every vector ever made, with the vectors that its plan goes on to.

The search prunes its vectors to stay quick, which leaves plans whose later steps are gone; a policy made of
those alone can earn far less than the lower bound. The ledger restores the missing steps at the end.
"""

import numpy as np

from busser.arrays import Floats, Ints, compiled
from busser.pomdp.lower import ENTRY, EXTRA_ROWS, Vectors, matrix, pack
from busser.pomdp.problem import Problem

# A ledger is one array of floats, whose first cell holds the length in use. An entry is known by its offset
# and holds these cells, its column and its links. The first vectors are never pruned, and have entry 0.
SHELF, LINKS, BEATEN_BY, MARK, HEADER = range(5)
_KEPT = -1


def empty_ledger(cells: int) -> Floats:
    ledger = np.zeros(cells)
    ledger[0] = 1
    return ledger


@compiled
def record(ledger: Floats, shelf: int, vector: Floats, followers: Ints) -> bool:
    """Enter a vector and note its entry in it. Returns False if the ledger is full."""
    entry = int(ledger[0])
    end = first = entry + HEADER + len(vector)
    if end + len(followers) > len(ledger):
        return False
    vector[ENTRY] = entry
    for row in range(len(vector)):
        ledger[entry + HEADER + row] = vector[row]
    for follower in followers:
        if follower and ledger[follower + MARK] != entry:
            ledger[follower + MARK], ledger[end] = entry, follower
            end += 1
    ledger[0], ledger[entry + SHELF], ledger[entry + LINKS] = end, shelf, end - first
    return True


def with_later_steps(problem: Problem, vectors: Vectors, ledger: Floats) -> Vectors:
    """The search's vectors, packed, and in the columns after them the pruned ones that their plans reach."""
    tables = [matrix(vectors, shelf)[:, :filled] for shelf, filled in enumerate(vectors.filled)]
    current = np.concatenate([table[ENTRY] for table in tables]).astype(np.int64)
    restored = _reached(ledger, vectors.rows, current[current > 0])
    shelves = ledger[restored + SHELF].astype(np.int64)
    room = vectors.filled + np.bincount(shelves, minlength=len(tables))
    packed = pack(problem, np.empty(room @ vectors.rows), vectors.filled, room)
    by_shelf = np.split(restored[np.argsort(shelves, kind="stable")], np.cumsum(room - vectors.filled)[:-1])
    for shelf, (table, entries) in enumerate(zip(tables, by_shelf, strict=True)):
        matrix(packed, shelf)[:] = np.hstack(
            [table, ledger[HEADER + np.arange(len(table))[:, None] + entries]]
        )
    return packed


@compiled
def _reached(ledger: Floats, rows: Ints, current: Ints) -> Ints:
    """The other entries that links lead to. A vector that another beats everywhere gives way to that one."""
    queue = np.empty(int(ledger[0]) // (HEADER + EXTRA_ROWS) + 1, np.int64)
    for i, entry in enumerate(current):
        queue[i], ledger[entry + MARK] = entry, _KEPT
    done, count = 0, len(current)
    while done < count:
        entry, done = queue[done], done + 1
        first = entry + HEADER + rows[int(ledger[entry + SHELF])]
        for link in ledger[first : first + int(ledger[entry + LINKS])]:
            follower = int(link)
            while ledger[follower + BEATEN_BY] > 0:
                better = int(ledger[follower + BEATEN_BY])
                ledger[follower + BEATEN_BY] = max(ledger[better + BEATEN_BY], better)  # shortens the chain
                follower = better
            if ledger[follower + MARK] != _KEPT:
                queue[count], ledger[follower + MARK] = follower, _KEPT
                count += 1
    return queue[len(current) : count]
