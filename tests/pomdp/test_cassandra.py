import re

import numpy as np
import pytest

from busser.errors import InputError
from busser.pomdp import Model, read_model, solve, write_model

HEADER = "discount: 0.5\nstates: a b c\nactions: 2\nobservations: x y\n"
BODY = "T: * identity\nO: * uniform\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        path = tmp_path / "model.pomdp"
        path.write_bytes(text.encode())
        return read_model(path, **options)

    return from_text


@pytest.mark.parametrize(
    "retype",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" : ", ":").replace("\n", " # é: T\n"),
        lambda text: text.replace("0.85", "+8.5e-1").replace("reward", "rewards"),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(read, tiger_text, tiger, assert_same, retype):
    assert_same(read(retype(tiger_text)), tiger)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: 0.333 0.333 0.333", [1, 1, 1]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: c", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start: a c", [1, 0, 1]),
        ("start include: 0 b", [1, 1, 0]),
        ("start exclude: a", [0, 1, 1]),
    ],
)
def test_start_forms(read, line, start):
    model = read(f"{HEADER}{line}\n{BODY}T: 1 : b reset")
    np.testing.assert_allclose(model.start, np.divide(start, sum(start)))
    np.testing.assert_allclose(model.transitions(1).toarray(), [[1, 0, 0], model.start, [0, 0, 1]])


@pytest.mark.parametrize("seed", range(30))
def test_later_rules_override_earlier_ones_as_array_assignments_do(read, seed):
    random, text = np.random.default_rng(seed), HEADER
    tables = {"T": np.zeros((2, 3, 3)), "O": np.zeros((2, 3, 2)), "R": np.zeros((2, 3, 3, 2))}

    def assign(name, index, values):
        nonlocal text
        tables[name][tuple(slice(None) if i < 0 else i for i in index)] = values
        head = " : ".join("*" if i < 0 else str(i) for i in index)
        text += f"{name}: {head}\n{' '.join(map(str, np.ravel(values).tolist()))}\n"

    for turn, name in enumerate(["T", "O", *random.choice(["T", "O", "R"], 12)]):
        shape = tables[name].shape
        depth = random.integers(len(shape) - 2, len(shape) + 1)
        index = [-1] if turn < 2 else [random.integers(-1, size) for size in shape[:depth]]
        if name == "R":
            assign(name, index, random.integers(-2, 3, shape[depth:]))
        elif len(index) < 3:
            assign(name, index, random.multinomial(2, [1 / shape[2]] * shape[2], shape[len(index) : 2]) / 2)
        else:
            assign(name, [*index[:2], -1], 0)
            assign(name, index, 1 if index[2] >= 0 else 1 / shape[2])
    model = read(text)
    np.testing.assert_allclose(model.transition_rows.toarray(), tables["T"].reshape(6, 3))
    np.testing.assert_allclose(model.observation_rows.toarray(), tables["O"].reshape(6, 2))
    np.testing.assert_allclose(model.rewards, np.einsum("ast,atz,astz->sa", *tables.values()), atol=1e-12)


def test_a_file_without_observations_is_an_mdp(read):
    model = read("discount: 0.5 states: 2 actions: 2 start: 0 T: * uniform R: 0 : 0 : * 1 R: 1 : 1\n1 1")
    assert solve(model).lower == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "lists the states"),
        ("discount 0.5", 1, "and a colon"),
        (HEADER + "stats: 3", 5, "found 'stats'"),
        (HEADER + "states: 3", 5, "twice"),
        (HEADER.replace("b c", "b\nb") + BODY, 3, "a new name"),
        (HEADER.replace("2", "0") + BODY, 3, "from 1 up"),
        (HEADER.replace("2", "9" * 5000) + BODY, 3, "limit"),
        (HEADER.replace("0.5", "1.5") + BODY, 1, "discount from 0 to 1"),
        (HEADER.replace("0.5", "1") + BODY, 1, "--horizon"),
        (HEADER.replace("discount: 0.5", "") + BODY, 2, "no discount"),
        (HEADER + "values: money\n" + BODY, 5, "reward or cost"),
        (HEADER + "start: 0.5 0.5\n" + BODY, 5, "3 probabilities"),
        (HEADER + "start exclude: a b c\n" + BODY, 5, "sum to 0"),
        (HEADER + BODY + "start: a", 7, "must come before"),
        (HEADER + BODY + "T: 0 : d : a 1", 7, "found 'd'"),
        (HEADER + BODY + "T: 2 : a : a 1", 7, "one of the 2 actions"),
        (HEADER + BODY + "T: 0 : a : b 0.2\nT: 1 identity", 7, "action 0, state a sum to 1.2"),
        (HEADER + BODY + "O: 0\n1 0\n0.4 0.7\n0 1", 9, "state b sum to 1.1"),
        (HEADER + BODY + "O: 0 : a\n1.5 -0.5", 8, "include -0.5"),
        (HEADER + BODY + "O: 0 : a\n0,5 0,5", 8, "found '0,5'"),
        (HEADER + BODY + "O: 0 : a 1", 7, "number 2 of 2, found the end"),
        (HEADER + BODY + "O: 0 : a 1 0 0", 7, "T, O or R"),
        (HEADER + BODY + "O: 0 identity", 7, "square"),
        (HEADER + BODY + "R: 0 : a : a : x nan", 7, "found 'nan'"),
        (HEADER + "T: * identity", 5, "no line sets them"),
        ("states: 100000 actions: 2 observations: 2\nT: * uniform", 2, "limit"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_faults_name_their_line(read, text, line, cause):
    with pytest.raises(InputError, match=rf"model\.pomdp:{line}: .*{re.escape(cause)}"):
        read(text, endless=True)


@pytest.mark.parametrize("seed", range(4))
def test_writing_and_reading_keeps_the_model(random_model, assert_same, tmp_path, seed):
    model = random_model(seed, states=7)
    model.from_costs = seed % 2 == 1
    write_model(model, tmp_path / "out.pomdp")
    assert_same(read_model(tmp_path / "out.pomdp"), model)


@pytest.mark.parametrize("name", ["two words", "T", "7", "a#b", "uniform", "a:b", "a\n"])
def test_names_that_the_format_forbids_are_numbered(tmp_path, name):
    model = Model(
        [np.eye(2)], [np.eye(2)], [[0], [1]], [1, 0], 0.5, state_names=["a", name], action_names=["go"]
    )
    write_model(model, tmp_path / "out.pomdp")
    again = read_model(tmp_path / "out.pomdp")
    assert (again.state_names, again.action_names) == (("0", "1"), ("go",))


def test_damaged_files_give_a_model_or_one_line(read, tiger_text):
    random, words = np.random.default_rng(0), re.findall(r"\S+|\n", tiger_text.replace(":", " : "))
    odd = [
        "start",
        "include",
        "exclude",
        "reset",
        "-1",
        "0",
        "1",
        "3",
        "1e999",
        "1e100",
        "²",
        "٣",
        "\0",
        "#",
        "",
    ]
    refused = 0
    for _ in range(600):
        damaged = list(words)
        for at in random.integers(len(words), size=random.integers(1, 4)):
            damaged[at : at + random.integers(3)] = random.choice(words + odd * 4, random.integers(3))
        try:
            model = read(" ".join(damaged))
        except InputError as error:
            assert re.fullmatch(r".*model\.pomdp:\d+: .+", str(error))
            refused += 1
        else:
            np.testing.assert_allclose(model.transition_rows.sum(axis=1), 1)
    assert 0 < refused < 600
