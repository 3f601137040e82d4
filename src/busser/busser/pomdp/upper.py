"""The beliefs visited so far, and the upper bound that their values give.

The optimal value is convex, so it lies below the *sawtooth* that joins each visited belief to the corners
of the simplex. Every function takes weights that need not sum to one, and scales its result with them.
"""

from typing import NamedTuple

import numpy as np

from busser.arrays import Floats, Ints, compiled
from busser.pomdp.problem import Problem, states_on

NEGLIGIBLE = 1e-13  # a visited belief drops states less likely than this, and is bounded as what it then is

NODE = np.dtype(
    [
        ("depth", np.float64),  # of `value` below the corners' plane; 0 until it is a tooth
        ("top_weight", np.float64),  # copies of the first entry, which rules most teeth out
        ("top_member", np.int32),
        ("next_tooth", np.int32),
        ("first", np.int32),  # its entries, the likeliest first
        ("last", np.int32),
        ("shelf", np.int32),
        ("next_node", np.int32),
        ("value", np.float64),
        ("key", np.uint64),
        ("is_tooth", np.int64),
    ]
)


class Beliefs(NamedTuple):
    nodes: np.ndarray  # of NODE; node 0 stands for none
    member: Ints
    weight: Floats
    ceilings: Floats  # (nodes, A) the latest upper bound on each action's value
    used: Ints  # (1,) nodes
    buckets: Ints  # open-addressed table of nodes by key
    first_node: Ints  # (shelves,)
    first_tooth: Ints  # (shelves,)
    informed: Floats  # (steps, S, A) the initial bound
    corners: Floats  # (steps, len(problem.members))
    dense: Floats  # (S,) scratch, zero between calls
    sums: Floats  # (A,) scratch


def empty_beliefs(problem: Problem, informed: Floats, nodes: int, entries: int) -> Beliefs:
    steps, states, actions = informed.shape
    shelves = steps * (len(problem.group_first) - 1)
    return Beliefs(
        nodes=np.zeros(nodes, NODE),
        member=np.empty(entries, np.int64),
        weight=np.empty(entries),
        ceilings=np.empty((nodes, actions)),
        used=np.ones(1, np.int64),
        buckets=np.zeros(2 * nodes + 1, np.int32),
        first_node=np.zeros(shelves, np.int64),
        first_tooth=np.zeros(shelves, np.int64),
        informed=informed,
        corners=np.ascontiguousarray(informed.max(axis=2)[:, problem.members]),
        dense=np.zeros(states),
        sums=np.zeros(actions),
    )


@compiled
def visit(problem: Problem, beliefs: Beliefs, shelf: int, member: Ints, weight: Floats) -> int:
    """The node for a belief, new unless one agrees with it to nine digits."""
    total, mass = 0.0, 0.0
    for w in weight:
        total += w
    for w in weight:
        mass += w if w > NEGLIGIBLE * total else 0.0
    first = last = beliefs.nodes[beliefs.used[0] - 1].last
    key = np.uint64(shelf)
    for i in range(len(member)):
        if weight[i] > NEGLIGIBLE * total:
            beliefs.member[last], beliefs.weight[last] = member[i], weight[i] / mass
            digits = (np.float64(weight[i] / mass).view(np.uint64) + np.uint64(1 << 19)) >> np.uint64(20)
            mixed = (digits ^ (np.uint64(member[i]) << np.uint64(44))) * np.uint64(0x9E3779B97F4A7C15)
            key += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            last += 1
    bucket = np.int64(key % np.uint64(len(beliefs.buckets)))
    while beliefs.buckets[bucket]:
        known = beliefs.nodes[beliefs.buckets[bucket]]
        if known.key == key and known.shelf == shelf:
            return np.int64(beliefs.buckets[bucket])  # type: ignore[return-value]
        bucket = (bucket + 1) % len(beliefs.buckets)

    _sort_descending(beliefs.member[first:last], beliefs.weight[first:last])
    index = beliefs.buckets[bucket] = beliefs.used[0]
    beliefs.used[0] += 1
    node = beliefs.nodes[index]
    node.first, node.last, node.shelf, node.key, node.value = first, last, shelf, key, np.inf
    node.top_member, node.top_weight = beliefs.member[first], beliefs.weight[first]
    node.next_node, beliefs.first_node[shelf] = beliefs.first_node[shelf], index
    _informed_values(problem, beliefs, shelf, beliefs.member[first:last], beliefs.weight[first:last])
    for action in range(len(beliefs.sums)):
        beliefs.ceilings[index, action] = beliefs.sums[action]
    return index


@compiled
def upper_value(
    problem: Problem, beliefs: Beliefs, shelf: int, member: Ints, weight: Floats
) -> tuple[float, int]:
    """min over teeth p of corners·b - depth(p) min_s b(s) / p(s), and the work done."""
    corners, dense, plane = _corners(problem, beliefs, shelf), beliefs.dense, 0.0
    for i in range(len(member)):
        plane += weight[i] * corners[member[i]]
        dense[member[i]] = weight[i]
    drop = max(0.0, plane - _informed_values(problem, beliefs, shelf, member, weight))
    index, work = beliefs.first_tooth[shelf], 100 + len(member) * len(beliefs.sums)
    while index:
        tooth = beliefs.nodes[index]
        work += 5
        if dense[tooth.top_member] * tooth.depth > drop * tooth.top_weight:
            ratio, needed = np.inf, drop / tooth.depth
            for j in range(tooth.first, tooth.last):
                work += 2
                ratio = min(ratio, dense[beliefs.member[j]] / beliefs.weight[j])
                if ratio <= needed:
                    break
            drop = max(drop, ratio * tooth.depth)
        index = tooth.next_tooth
    for i in member:
        dense[i] = 0
    return plane - drop, work


@compiled
def lower_to(problem: Problem, beliefs: Beliefs, index: int, value: float) -> None:
    """Record that the optimal value at a node is at most `value`."""
    node = beliefs.nodes[index]
    corners = _corners(problem, beliefs, np.int64(node.shelf))  # type: ignore[arg-type]
    node.value = value
    if node.last - node.first > 1:
        if not node.is_tooth:
            node.is_tooth, node.next_tooth = 1, beliefs.first_tooth[node.shelf]
            beliefs.first_tooth[node.shelf] = index
        _measure(beliefs, index, corners)
        _pull_teeth(beliefs, index)
    elif value < corners[node.top_member]:
        corners[node.top_member] = value
        tooth = beliefs.first_tooth[node.shelf]
        while tooth:
            _measure(beliefs, tooth, corners)
            tooth = beliefs.nodes[tooth].next_tooth


@compiled
def _pull_teeth(beliefs: Beliefs, index: int) -> None:
    """Drop each tooth q that the tooth p at `index` covers: depth(p) min_s q(s) / p(s) ≥ depth(q)."""
    node, dense = beliefs.nodes[index], beliefs.dense
    for j in range(node.first, node.last):
        dense[beliefs.member[j]] = beliefs.weight[j]
    before, other = 0, beliefs.first_tooth[node.shelf]
    while other:
        tooth, unmatched = beliefs.nodes[other], node.last - node.first
        if other != index and tooth.depth <= node.depth:
            for j in range(tooth.first, tooth.last):
                if dense[beliefs.member[j]] * tooth.depth > beliefs.weight[j] * node.depth:
                    break
                unmatched -= dense[beliefs.member[j]] > 0
        if unmatched:
            before = other
        elif before:
            tooth.is_tooth, beliefs.nodes[before].next_tooth = 0, tooth.next_tooth
        else:
            tooth.is_tooth, beliefs.first_tooth[node.shelf] = 0, tooth.next_tooth
        other = tooth.next_tooth
    for j in range(node.first, node.last):
        dense[beliefs.member[j]] = 0


@compiled
def _measure(beliefs: Beliefs, index: int, corners: Floats) -> None:
    node, plane = beliefs.nodes[index], 0.0
    for j in range(node.first, node.last):
        plane += beliefs.weight[j] * corners[beliefs.member[j]]
    node.depth = plane - node.value


@compiled
def _corners(problem: Problem, beliefs: Beliefs, shelf: int) -> Floats:
    step, group = divmod(shelf, len(problem.group_first) - 1)
    return beliefs.corners[step][problem.group_first[group] : problem.group_first[group + 1]]


@compiled
def _informed_values(problem: Problem, beliefs: Beliefs, shelf: int, member: Ints, weight: Floats) -> float:
    """Leave the initial bound on each action's value in `beliefs.sums`, and return the greatest."""
    states, table = states_on(problem, shelf), beliefs.informed[shelf // (len(problem.group_first) - 1)]
    sums, most = beliefs.sums, -np.inf
    for action in range(len(sums)):
        sums[action] = 0
    for i in range(len(member)):
        state, w = states[member[i]], weight[i]
        for action in range(len(sums)):
            sums[action] += w * table[state, action]
    for total in sums:
        most = max(most, total)
    return most


@compiled
def _sort_descending(member: Ints, weight: Floats) -> None:
    """Shell sort, which compiles in a small fraction of the time that `np.argsort` takes."""
    gap = len(member)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for i in range(gap, len(member)):
            m, w, j = member[i], weight[i], i
            while j >= gap and weight[j - gap] < w:
                member[j], weight[j] = member[j - gap], weight[j - gap]
                j -= gap
            member[j], weight[j] = m, w
