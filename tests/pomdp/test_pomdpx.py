import re
from xml.etree import ElementTree

import numpy as np
import pytest

from busser.errors import InputError
from busser.pomdp import read_model, solve, write_model, write_policy


def table(tag, variable, parents, *entries):
    kind = "ValueTable" if tag == "Func" else "ProbTable"
    rows = "".join(
        f"<Entry><Instance>{at}</Instance><{kind}>{values}</{kind}></Entry>\n" for at, values in entries
    )
    return f"<{tag}><Var>{variable}</Var><Parent>{parents}</Parent><Parameter>\n{rows}</Parameter></{tag}>\n"


# A hidden coin, which is tossed again whenever the robot arrives in room s1.
COIN = (
    """<pomdpx><Discount>0.9</Discount><Variable>
<StateVar vnamePrev="coin" vnameCurr="coin2"><ValueEnum>heads tails</ValueEnum></StateVar>
<StateVar vnamePrev="room" vnameCurr="room2" fullyObs="true"><NumValues>2</NumValues></StateVar>
<ObsVar vname="glint"><NumValues>2</NumValues></ObsVar>
<ActionVar vname="act"><ValueEnum>stay go</ValueEnum></ActionVar>
<RewardVar vname="pay"/></Variable>
<InitialStateBelief>
"""
    + table("CondProb", "coin", "room", ("- -", "0.2 0.8 0.5 0.5"))
    + table("CondProb", "room", "null", ("-", "uniform"))
    + "</InitialStateBelief><StateTransitionFunction>\n"
    + table("CondProb", "coin2", "room2 coin", ("* - -", "identity"), ("s1 * -", "0.7 0.3"))
    + table("CondProb", "room2", "act room", ("stay - -", "identity"), ("go - -", "0 1 1 0"))
    + "</StateTransitionFunction><ObsFunction>\n"
    + table("CondProb", "glint", "coin2", ("- -", "0.9 0.1 0.4 0.6"))
    + "</ObsFunction><RewardFunction>\n"
    + table("Func", "pay", "act", ("go", "-1"))
    + table("Func", "pay", "glint", ("o0", "10"))
    + "</RewardFunction></pomdpx>\n"
)


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        path = tmp_path / "model.pomdpx"
        path.write_text(text, encoding)
        return read_model(path)

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_factors_multiply_out_as_they_do_by_hand(read, encoding):
    model = read(COIN, encoding)
    assert model.state_names == ("s0_heads", "s0_tails", "s1_heads", "s1_tails")
    assert model.observation_names == ("s0_o0", "s0_o1", "s1_o0", "s1_o1")
    np.testing.assert_allclose(model.start, [0.1, 0.4, 0.25, 0.25])
    tossed = [0, 0, 0.7, 0.3]
    np.testing.assert_allclose(model.transitions(1).toarray(), [tossed, tossed, [1, 0, 0, 0], [0, 1, 0, 0]])
    np.testing.assert_allclose(model.observations(0).toarray(), np.kron(np.eye(2), [[0.9, 0.1], [0.4, 0.6]]))
    np.testing.assert_allclose(model.rewards, [[9, 6.5], [4, 6.5], [7.5, 8], [7.5, 3]])


def test_the_policy_file_has_vectors_for_each_observed_value(read, tmp_path):
    model = read(COIN)
    solution = solve(model)
    write_policy(solution.policy, tmp_path / "out.policy")
    vectors = ElementTree.parse(tmp_path / "out.policy").find("AlphaVector")
    assert vectors.attrib == {"vectorLength": "2", "numObsValue": "2", "numVectors": str(len(vectors))}
    value = sum(
        max(
            np.array(each.text.split(), float) @ weights
            for each in vectors
            if each.get("obsValue") == str(room)
        )
        for room, weights in enumerate(model.start.reshape(2, 2))
    )
    assert value == pytest.approx(solution.lower)


def test_an_observed_start_is_not_lost_silently_on_writing(read, tmp_path):
    with pytest.raises(InputError, match="first state is observed"):
        write_model(read(COIN), tmp_path / "out.pomdp")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.9</Discount>", "high</Discount>", "discount from 0 to 1"),
        ("</Variable>", "</Variables>", "not valid XML: mismatched tag"),
        ('"true"', '"yes"', "true or false"),
        ('"glint"', '"coin2"', "a new name"),
        ("s1 * -", "s2 * -", "'s2' is not a value of room2"),
        ("s1 * -", "s1 -", "a value for each of room2 coin coin2"),
        ("0.7 0.3", "0.7", "expected 2 numbers, found 1"),
        ("0.7 0.3", "1.3 -0.3", "found '-0.3'"),
        ("<Parent>coin2", "<Parent>coin", "'coin' cannot be a parent"),
        ("glint</Parent><Parameter>", 'glint</Parent><Parameter type="DD">', "decision diagram"),
        ("<RewardFunction>", "<RewardFunction><Fun/>", "found <Fun>"),
    ],
)
def test_faults_name_their_line(read, old, new, cause):
    line = COIN[: COIN.index(old)].count("\n") + 1
    with pytest.raises(InputError, match=rf"model\.pomdpx:{line}: .*{re.escape(cause)}"):
        read(COIN.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.4 0.6", "0.4 0.7", "glint sum to 1.1, not 1, given coin2=tails"),
        ("act room", "act coin2", "cycle"),
        ("<NumValues>2", "<NumValues>400000", "limit"),
    ],
)
def test_faults_of_a_whole_table_are_named(read, old, new, cause):
    with pytest.raises(InputError, match=rf"model\.pomdpx:\d+: .*{cause}"):
        read(COIN.replace(old, new))


def test_damaged_files_give_a_model_or_one_line(read):
    random, pieces = np.random.default_rng(0), re.split(r"(<[^>]*>| )", COIN)
    texts = [i for i, piece in enumerate(pieces) if piece.strip() and "<" not in piece]
    refused = 0
    for turn in range(600):
        damaged = list(pieces)
        if turn % 3:
            damaged[random.choice(texts)] = random.choice(
                [pieces[random.choice(texts)], "", "1e999", "1", "null"]
            )
        else:
            at = random.integers(len(pieces))
            del damaged[at : at + random.integers(1, 30)]
        try:
            model = read("".join(damaged))
        except InputError as error:
            assert re.fullmatch(r".*model\.pomdpx:\d+: .+", str(error))
            refused += 1
        else:
            np.testing.assert_allclose(model.transition_rows.sum(axis=1), 1)
    assert 0 < refused < 600
