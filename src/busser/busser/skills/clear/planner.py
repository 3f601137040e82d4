"""The default clearing policy: a small POMDP about the table as it now is, solved for each decision.

Its states are hypotheses about what the stacks hold and what is hidden. Looking and asking leave the state
alone and tell something of it. A move ends the problem, at the value of the best packing that it leaves open.
"""

import numpy as np

from busser.arrays import Floats
from busser.glasses import MAX_STACK
from busser.pomdp import Model, solve
from busser.skills.clear.decisions import Ask, Decision, Look, Move, Stop, TableView
from busser.skills.clear.hypotheses import Hypothesis, hypotheses
from busser.skills.clear.options import Option, detour, move_value, options, stop_value
from busser.skills.clear.packing import LEFT

_LOOK, _ASK = 0.2, 20.0  # s
_LOOK_TELLS = 0.5  # chance that a second look settles the doubt; later ones share its errors and tell less
_MOST_LOOKS = 4
_HORIZON = 2  # one question and then a move; the next decision may ask another


class BeliefPolicy:
    def decide(self, view: TableView) -> Decision:
        states, moves = hypotheses(view), options(view)
        values = np.array([[move_value(view, move, state, states[0]) for move in moves] for state in states])
        values = values - [detour(view, move) for move in moves]
        values = np.column_stack((values, [stop_value(view, state) for state in states]))
        if moves and all(stack.place is not None for stack in view.stacks):
            values[:, -1] -= LEFT  # the table is not called clear while a glass may be hidden
        belief = np.array([state.odds for state in states])
        belief /= belief.sum()
        useful = _undominated(values, belief)
        questions = _questions(view, states)
        action = solve(_model(values[:, useful], questions, belief), horizon=_HORIZON).policy.action(
            np.append(belief, 0)
        )
        if action >= len(useful):
            # The operator is troubled only once looking has failed.
            looks = [decision for decision, _, _ in questions if isinstance(decision, Look)]
            return looks[0] if looks else questions[action - len(useful)][0]
        if useful[action] == len(moves):
            return Stop(_why_stop(view))
        move = moves[useful[action]]
        host = None if move.host is None else view.stacks[move.host].id
        return Move(view.stacks[move.source].id, move.to, host, _why_move(view, move))


Question = tuple[Decision, float, Floats]  # the decision, its cost, and P(answer | state)


def _questions(view: TableView, states: list[Hypothesis]) -> list[Question]:
    def answers(keys: list[object]) -> Floats:
        return np.eye(len(states))[[keys.index(key) for key in keys]]

    doubtful = [
        (index, stack)
        for index, stack in enumerate(view.stacks)
        if any(state.contents[index] != stack.contents for state in states)
    ]
    questions: list[Question] = []
    if not doubtful:
        return questions
    _, least_sure = min(
        doubtful, key=lambda each: (each[1].looks >= _MOST_LOOKS, each[1].probabilities.max())
    )
    if least_sure.looks < _MOST_LOOKS:
        tells = _LOOK_TELLS / least_sure.looks
        seen = tells * answers([state.contents for state in states]) + (1 - tells) / len(states)
        questions.append((Look(f"look again: {_doubt(view, least_sure.id)}"), _LOOK, seen))
    for index, stack in doubtful if view.can_ask else ():
        ask = Ask(stack.id, f"ask the operator: {_doubt(view, stack.id)}, and a mistake would be costly")
        questions.append((ask, _ASK, answers([state.contents[index] for state in states])))
    return questions


def _undominated(values: Floats, belief: Floats) -> list[int]:
    """Columns that no other matches or beats in every row."""
    kept: list[int] = []
    for column in np.argsort(-belief @ values, kind="stable"):
        if not (values[:, kept] >= values[:, [column]]).all(axis=0).any():
            kept.append(int(column))
    return kept


def _model(values: Floats, questions: list[Question], belief: Floats) -> Model:
    """The last state is *done*. Moves are made to pay at least 1, so that stalling never does."""
    count, moves = values.shape
    finish = np.zeros((count + 1, count + 1))
    finish[:, count] = 1
    nothing = np.eye(count)[[0] * (count + 1)]
    rewards = np.column_stack(
        (values - values.min() + 1, *(np.full(count, -cost) for _, cost, _ in questions))
    )
    return Model(
        [finish] * moves + [np.eye(count + 1)] * len(questions),
        [nothing] * moves + [np.vstack((seen, nothing[0])) for _, _, seen in questions],
        np.vstack((rewards, np.zeros(rewards.shape[1]))),
        np.append(belief, 0),
        1.0,
    )


def _doubt(view: TableView, stack_id: int) -> str:
    stack = next(each for each in view.stacks if each.id == stack_id)
    return f"stack {stack.id} is {stack.contents} with probability {stack.probabilities.max():.3f}"


def _why_stop(view: TableView) -> str:
    left = [str(stack.contents) for stack in view.stacks if stack.place is None]
    if left:
        return f"no legal move brings {', '.join(left)} onto the tray"
    return "every glass in sight is on the tray" if view.hiding_places else "the table is clear"


def _why_move(view: TableView, move: Option) -> str:
    source = view.stacks[move.source]
    what = f"{source.contents} (stack {source.id})"
    reveals = any(each.behind == source.id for each in view.hiding_places)
    if move.host is None:
        if move.place is None:
            return f"set {what} aside: a glass behind it would change the plan"
        return f"{what} to free place {move.place + 1}" + (": it may hide a glass" if reveals else "")
    host = view.stacks[move.host]
    if source.place is not None:
        why = "it may hide a glass" if reveals else "what is left needs its place"
        return f"lift {what} off the tray into {host.contents}: {why}"
    if move.place is None:
        why = "it saves travel" if detour(view, move) < 0 else "the tray cannot take them one at a time"
        return f"{what} into {host.contents} (stack {host.id}) on the table: {why}"
    why = "the rest still fits"
    if source.contents.total + host.contents.total == MAX_STACK:
        why = "nothing shorter is as quick and as safe"
    elif sum(stack.place is not None for stack in view.stacks) < len(view.places):
        why = "it keeps a place free"
    return f"{what} into {host.contents} on place {move.place + 1}: {why}"
