"""Cassandra's .pomdp format, as pomdp-solve reads it. Lines mean nothing there, so this walks over words."""

import contextlib
import io
import itertools
import math
import re
from pathlib import Path

import numpy as np

from busser.arrays import Floats
from busser.errors import InputError
from busser.pomdp.formats.limits import MAX_CELLS, discount_fault, number, size_fault
from busser.pomdp.formats.rules import ANY, Rules, follow
from busser.pomdp.model import MAX_REWARD, DistributionError, Model

SIZES = ("states", "actions", "observations")
HEADERS = ("discount", "values", *SIZES, "start")
AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
END = "the end of the file"  # no word has spaces
LOOKAHEAD = 12


def read_cassandra(path: Path, data: bytes, discount: float | None, endless: bool) -> Model:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
    return _Reader(path, text).model(discount, endless)


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = re.sub("#.*", "", text).replace(":", " : ")
        self.words = self.text.split()
        self.words += [END] * LOOKAHEAD
        self.headers: dict[str, range] = {}  # the words that follow each colon
        self.at = 0
        self._read_headers()
        self.names = {kind: self._names(kind) for kind in ("states", "actions")}
        self.fully_observed = "observations" not in self.headers  # the format's way to give an MDP
        self.names["observations"] = self._names("states" if self.fully_observed else "observations")
        self.indices = {kind: _indices(names) for kind, names in self.names.items()}
        self.start = self._start()
        self.axes = {"T": AXES["T"], "R": AXES["T"]} if self.fully_observed else AXES
        self.rules = {
            table: Rules(tuple(len(self.names[kind]) for kind in axes)) for table, axes in self.axes.items()
        }
        self.spelt_out = 0
        self._read_rules()

    def model(self, discount: float | None, endless: bool) -> Model:
        if self.fully_observed:
            self.rules["O"] = Rules(self.rules["T"].shape)
            self._fill("O", [ANY], "identity", 0)
        for table in "TO":
            if self.rules[table].spelt_out() > MAX_CELLS:
                raise self.fault(self.at, f"{table} has more than the limit of {MAX_CELLS:,} entries")
        states, actions = len(self.names["states"]), len(self.names["actions"])
        try:
            model = Model(
                self.rules["T"].matrices(),
                self.rules["O"].matrices(),
                np.zeros((states, actions)),
                self.start,
                1.0 if discount is None else discount,
                state_names=self.names["states"],
                action_names=self.names["actions"],
                observation_names=self.names["observations"],
                from_costs=self._values() == "cost",
            )
        except DistributionError as error:
            if error.table == "start":
                raise self.fault(self.headers["start"].start, str(error)) from error
            at = self.rules[error.table[0].upper()].last_position(*divmod(error.row, states))
            cause = f"{error}; no line sets them" if at is None else str(error)
            raise self.fault(self.at if at is None else at, cause) from error
        model.rewards += self._expected_rewards(model) * (-1 if model.from_costs else 1)
        if discount is None:
            model.discount = self._discount(endless)
        return model

    def fault(self, at: int, cause: str) -> InputError:
        at = min(at, len(self.words) - LOOKAHEAD - 1)
        totals = itertools.accumulate(len(line.split()) for line in self.text.split("\n"))
        line = next(line for line, total in enumerate(totals, 1) if total > at)
        return InputError(f"{self.path}:{line}: {cause}")

    def expected(self, at: int, wanted: str) -> InputError:
        word = self.words[at]
        return self.fault(at, f"expected {wanted}, found {word if word is END else repr(word[:40])}")

    def _read_headers(self) -> None:
        words = self.words
        while words[self.at] is not END and words[self.at] not in AXES:
            key, colon = words[self.at], self._colon(self.at)
            if key not in HEADERS or colon is None:
                raise self.expected(self.at, f"one of {', '.join(HEADERS)}, T, O or R, and a colon")
            if key in self.headers:
                raise self.fault(self.at, f"{key} is given twice")
            self.at = colon + 1
            while words[self.at] is not END and self._colon(self.at) is None:
                self.at += 1
            self.headers[key] = range(colon + 1, self.at)
            if not self.headers[key]:
                raise self.fault(colon, f"{key} has no value")

    def _colon(self, at: int) -> int | None:
        """Where the colon is, if a statement begins here."""
        at += 2 if self.words[at] == "start" and self.words[at + 1] in ("include", "exclude") else 1
        return at if self.words[at] == ":" else None

    def _single(self, key: str) -> str:
        if len(self.headers[key]) > 1:
            raise self.expected(self.headers[key][1], f"one value for {key}")
        return self.words[self.headers[key].start]

    def _discount(self, endless: bool) -> float:
        if "discount" not in self.headers:
            raise self.fault(0, "the header has no discount line; add one, or give --discount")
        if fault := discount_fault(self._single("discount"), endless):
            raise self.fault(self.headers["discount"].start, fault)
        return float(self._single("discount"))

    def _values(self) -> str:
        values = self._single("values").removesuffix("s") if "values" in self.headers else "reward"
        if values not in ("reward", "cost"):
            raise self.expected(self.headers["values"].start, "reward or cost")
        return values

    def _count(self, kind: str) -> int:
        span = self.headers.get(kind, range(0))
        word = self.words[span.start]
        return int(word[:18]) if len(span) == 1 and word.isdecimal() else len(span)

    def _names(self, kind: str) -> list[str]:
        if kind not in self.headers:
            raise self.expected(self.at, f"a line that lists the {kind}")
        span = self.headers[kind]
        if fault := size_fault(*map(self._count, SIZES)):
            raise self.fault(self.headers[max(SIZES, key=self._count)].start, fault)
        names = self.words[span.start : span.stop]
        if len(names) == 1 and not math.isnan(number(names[0])):
            if not (names[0].isdecimal() and self._count(kind)):
                raise self.expected(span.start, f"a number of {kind} from 1 up, or their names")
            return list(map(str, range(self._count(kind))))
        seen = {"*", ":"}
        for at, name in zip(span, names, strict=True):
            if name in seen:
                raise self.expected(at, f"a new name among the {kind}")
            seen.add(name)
        return names

    def _index(self, at: int, kind: str) -> int:
        word, indices = self.words[at], self.indices[kind]
        index = indices.get(word, indices.get(word.lstrip("0") or "0") if word.isdecimal() else None)
        if index is None:
            raise self.expected(at, f"one of the {len(self.names[kind])} {kind}")
        return index

    def _numbers(self, at: int, count: int) -> Floats:
        words = self.words[at : at + count]
        with contextlib.suppress(ValueError):
            values = np.array(words, float)
            if (np.abs(values) <= MAX_REWARD).all():
                return values
        bad = next(i for i, word in enumerate(words) if math.isnan(number(word)))
        raise self.expected(at + bad, f"number {bad + 1} of {count}" if count > 1 else "a number")

    def _start(self) -> Floats:
        states, span = len(self.names["states"]), self.headers.get("start")
        if span is None or self.words[span.start : span.stop] == ["uniform"]:
            return np.full(states, 1 / states)
        form, first = self.words[span.start - 2], self.words[span.start]
        names_one = len(span) == 1 and first in self.indices["states"]
        if form == "start" and not names_one and not math.isnan(number(first)):
            if len(span) != states:
                raise self.fault(span.start, f"start: expected {states} probabilities, found {len(span)}")
            return self._numbers(span.start, states)
        listed = np.zeros(states, bool)
        for at in span:
            index = self._index(at, "states")
            listed[slice(None) if index == ANY else index] = True
        possible = ~listed if form == "exclude" else listed
        return possible / max(1, possible.sum())

    def _read_rules(self) -> None:
        """Large files are nearly all single probabilities, so those take a short cut."""
        words, at = self.words, self.at
        actions, states = self.indices["actions"], self.indices["states"]
        quick = {t: (self.rules[t].singles, self.indices[AXES[t][2]]) for t in "TO" if t in self.rules}
        while words[at] is not END:
            table, one, action, two, state, three, last, value = words[at : at + 8]
            if one == two == three == ":" and table in quick:
                singles, columns = quick[table]
                try:
                    rule = (actions[action], states[state], columns[last], float(value), at)
                except (KeyError, ValueError):
                    pass
                else:
                    if 0 <= rule[3] <= 1:
                        singles += rule
                        at += 8
                        continue
            at = self._read_rule(at)
        self.at = at

    def _read_rule(self, at: int) -> int:
        """Read any statement, and return where the next begins."""
        words, table, began = self.words, self.words[at], at
        if table == "O" and self.fully_observed:
            raise self.fault(at, "O needs an observations line in the header")
        if table in HEADERS:
            raise self.fault(at, f"{table} must come before the first T, O or R")
        if table not in self.axes or words[at + 1] != ":":
            raise self.expected(at, "T, O or R and a colon")
        rules, head = self.rules[table], []
        at += 1
        for kind in self.axes[table]:
            if words[at] != ":":
                break
            head.append(self._index(at + 1, kind))
            at += 2
        shape = rules.shape[len(head) :]
        if not shape:
            if math.isnan(value := number(words[at])):
                raise self.expected(at, "a number")
            rules.singles += (*head, value, at)
            return at + 1
        if len(shape) > 2:
            raise self.expected(at, "a colon and a state")
        rules.singles += (*head, *[ANY] * len(shape), 0, began)
        if table != "R" and words[at] in ("uniform", "identity", "reset"):
            self._fill(table, head, words[at], at)
            return at + 1
        values = self._numbers(at, math.prod(shape))
        cells = np.flatnonzero(values)
        rules.add_block(head, np.unravel_index(cells, shape), values[cells], at + cells)
        return at + len(values)

    def _fill(self, table: str, head: list[int], keyword: str, at: int) -> None:
        rules = self.rules[table]
        shape = rules.shape[len(head) :]
        if keyword == "uniform":
            rules.singles += (*head, *[ANY] * len(shape), 1 / shape[-1], at)
            return
        if keyword == "reset" and table == "T":
            cells = np.flatnonzero(self.start)
            rules.add_block([*head, ANY][:2], [cells], self.start[cells], np.array(at))
        elif keyword == "identity" and len(shape) == 2 and shape[0] == shape[1]:
            cells = np.arange(shape[0])
            rules.add_block(head, [cells, cells], np.ones(len(cells)), np.array(at))
        else:
            raise self.fault(at, f"{keyword} is for {'T alone' if keyword == 'reset' else 'a square matrix'}")
        self.spelt_out += len(cells)
        if self.spelt_out > MAX_CELLS:
            raise self.fault(at, f"{table} has more than the limit of {MAX_CELLS:,} entries")

    def _expected_rewards(self, model: Model) -> Floats:
        """R(s, a) = Σ P(s', z | s, a) R(a, s, s', z), over only the axes that some rule names."""
        rules, states = self.rules["R"], model.n_states
        row = np.arange(states * model.n_actions)
        chance: Floats = np.ones(len(row))
        later = []
        if rules.names_axis(2) or rules.names_axis(3):
            row, after, chance = follow(model.transition_rows, row)
            later = [after]
        if rules.names_axis(3):
            arrival = row // states * states + after
            if np.diff(model.observation_rows.indptr)[arrival].sum() > MAX_CELLS:
                raise self.fault(self.at, f"R has more than the limit of {MAX_CELLS:,} entries")
            which, seen, likelihood = follow(model.observation_rows, arrival)
            row, chance, later = row[which], chance[which] * likelihood, [after[which], seen]
        values = rules.lookup([*np.divmod(row, states), *later])
        return np.bincount(row, chance * values).astype(float).reshape(-1, states).T


def _indices(names: list[str]) -> dict[str, int]:
    """By name, and by number too unless a number is a name."""
    indices = {name: index for index, name in enumerate(names)}
    if not any(map(str.isdecimal, names)):
        indices.update((str(index), index) for index in range(len(names)))
    return indices | {"*": ANY}
