"""The decisions of the paper's section 4.2, on a table of symbols."""

import numpy as np
import pytest

from busser.errors import InputError
from busser.glasses import CONTENTS, EMPTY, MAX_STACK, Contents
from busser.skills.clear.decisions import Block, Move, StackBelief, Stop, TableView
from busser.skills.clear.paper import PaperPolicy

PLACES = np.array([[0.0, 0.3, 0.0], [0.1, 0.3, 0.0]])


def contents(text):
    return Contents(text.count("B"), text.count("S"))


class Table:
    """Stacks are written from the bottom up. A hidden stack appears after each move."""

    def __init__(self, table, tray=("", ""), hidden=""):
        self.stacks = dict(enumerate(map(contents, table.split())))
        self.tray = [contents(text) for text in tray]
        self.hidden = [contents(text) for text in hidden.split()]
        self.policy = PaperPolicy()
        self.moves = 0

    def decide(self, blocked=(), misread=None):
        seen = [(key, held, None) for key, held in self.stacks.items()]
        seen += [(100 + place, held, place) for place, held in enumerate(self.tray) if held != EMPTY]
        stacks = []
        for key, held, place in seen:
            certain = np.eye(len(CONTENTS))[CONTENTS.index((misread or {}).get(key, held))]
            at = np.array([0.1 * key, 0.0, 0.0]) if place is None else PLACES[place]
            stacks.append(StackBelief(key, at, certain, place))
        return self.policy.decide(TableView(tuple(stacks), PLACES, blocked=tuple(blocked)))

    def carry_out(self, move):
        source = self.stacks.pop(move.source)
        if move.host in self.stacks:
            hosts, key = self.stacks, move.host
        else:
            hosts, key = self.tray, PLACES.tolist().index(move.to.tolist())
            assert move.host == (None if hosts[key] == EMPTY else 100 + key)
        assert source.may_join(hosts[key]), move.reason
        hosts[key] = source.joined(hosts[key])
        self.moves += 1
        if self.hidden:
            self.stacks[50 + self.moves] = self.hidden.pop(0)

    def clear(self):
        while isinstance(move := self.decide(), Move):
            self.carry_out(move)
        return sorted(map(str, self.tray))


def test_two_big_glasses_are_stacked_on_the_tray_to_keep_a_place_free():
    table = Table("B B")
    table.carry_out(table.decide())
    move = table.decide()
    assert move.host in (100, 101)
    assert "keeps a place free" in move.reason


@pytest.mark.parametrize("tray", [("BS", ""), ("", "BS"), ("S", "")])
def test_a_big_glass_takes_the_empty_place_when_a_small_one_tops_the_other(tray):
    move = Table("B B", tray).decide()
    assert move.host is None
    assert move.to.tolist() == PLACES[tray.index("")].tolist()
    assert "small glass tops" in move.reason


def test_stacks_that_appear_along_the_way_are_cleared_too():
    table = Table("BS S", hidden="BB B")
    assert table.clear() == ["BBB", "BSS"]
    assert not table.stacks


@pytest.mark.parametrize(
    ("table", "tray", "result"),
    [
        ("B", ("BBB", ""), ["B", "BBB"]),
        ("S", ("BBB", "S"), ["BBB", "SS"]),
        ("SS", ("B", "BS"), ["BS", "BSS"]),
        ("B B B B", ("", ""), ["B", "BBB"]),
    ],
)
def test_no_stack_of_four_while_there_is_another_way(table, tray, result):
    assert Table(table, tray).clear() == result


def test_a_stack_of_four_is_made_when_there_is_no_other_way():
    assert Table("B", ("BBB", "S")).clear() == ["BBBB", "S"]
    assert [len(stack) for stack in Table("B B B B S S S S").clear()] == [4, 4]


@pytest.mark.parametrize(
    ("table", "tray"),
    [("B", ("S", "BS")), ("S", ("BBBB", "SSSS")), ("BB", ("BBB", "S")), ("BBBSS", ("", ""))],
)
def test_it_stops_when_no_action_is_possible(table, tray):
    decision = Table(table, tray).decide()
    assert isinstance(decision, Stop)
    assert "clear" not in decision.reason


def test_it_stops_when_the_table_is_clear():
    assert Table("", ("B", "")).decide() == Stop("the table is clear")


def test_a_stack_with_nowhere_to_go_does_not_hold_up_the_rest():
    assert Table("B B S", ("S", "BSS")).clear() == ["BSS", "SS"]


def test_a_failed_grasp_is_tried_again():
    table = Table("BB", ("B", "S"))
    assert [table.decide().host for _ in range(3)] == [100] * 3


def test_one_miscount_does_not_outweigh_what_was_seen_and_done():
    table = Table("B B", ("BBB", "S"))
    table.decide()
    table.carry_out(table.decide())
    assert isinstance(table.decide(misread={100: contents("BBB")}), Stop)


def test_a_small_glass_that_it_placed_is_remembered_when_missed():
    table = Table("S", ("B", "SSSS"), hidden="B")
    table.decide()
    table.carry_out(table.decide())
    assert isinstance(table.decide(misread={100: contents("BB")}), Stop)


def test_blocked_moves_are_avoided():
    assert Table("B", ("B", "")).decide(blocked=[Block(0, PLACES[0])]).host is None
    assert Table("B S").decide(blocked=[Block(0, None)]).source == 1
    assert isinstance(Table("B").decide(blocked=[Block(0, None)]), Stop)


def test_a_tray_without_two_places_is_refused():
    with pytest.raises(InputError, match="2 places, not 3"):
        PaperPolicy().decide(TableView((), np.zeros((3, 3))))


@pytest.mark.parametrize("seed", range(60))
def test_it_never_makes_an_illegal_move_and_stops_only_when_it_must(seed):
    random = np.random.default_rng(seed)
    piles = ["B", "S"] * 5 + ["BB", "BS", "SS", "BBS", "SSS", "BBBB"]
    shown, hidden = (" ".join(random.choice(piles, random.integers(low, 5))) for low in (1, 0))
    table = Table(shown, hidden=hidden)
    for _ in range(100):
        move = table.decide()
        if isinstance(move, Stop):
            break
        if random.random() < 0.8:  # otherwise the grasp fails
            table.carry_out(move)
    assert isinstance(move, Stop)
    assert all(held.total <= MAX_STACK for held in table.tray)
    assert not any(left.may_join(host) for left in table.stacks.values() for host in table.tray)
