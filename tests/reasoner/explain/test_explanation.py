import json
from xml.etree import ElementTree

import pytest

from reasoner import Judge, NormError
from tests.conftest import EXAMPLES, PARKED


def test_an_exception_that_was_raised_and_fell(taxi):
    assert str(taxi.explain("no_stopping", PARKED)).splitlines() == [
        'no_stopping "Do not stop on the road" is violated, at a cost of 1.',
        "  It says: forbid stopped when on_road.",
        "  It applies: on_road is true.",
        "  It is broken: stopped is true.",
        "Exceptions that were raised and fell:",
        '  taxi "The vehicle is a taxi" (company): is_taxi is true',
        '    defeated by parking_near "A car park is near" (law): '
        "parking_distance is 25, at most 40; and free_spots is 12, at least 10",
    ]


def test_an_exception_that_stands_shows_what_would_have_answered_it(taxi):
    text = str(taxi.explain("no_stopping", PARKED | {"parking_distance": 300}))
    assert "is defeated" in text
    assert "It would be broken: stopped is true." in text
    assert "(law): parking_distance is 300, above 40\n" in text
    assert "free_spots" not in text


@pytest.mark.parametrize(
    ("condition", "clause"),
    [
        ("x < 3", "x is 2, below 3"),
        ("3 < x", "x is 2, at most 3"),
        ("x >= y", "x is 2, below y (5)"),
        ("x == 2", "x is 2"),
        ("x != 2.5", "x is 2, not 2.5"),
        ("0 <= x <= 4", "x is 2, at least 0 and at most 4"),
        ("3 <= x <= 4", "x is 2, below 3"),
        ("y - x >= 30", "y - x is 3 (y is 5, x is 2), below 30"),
        ("x / (y - 5) > 1", "x / (y - 5) is unknown (x is 2, y is 5)"),
        ("z > 1 or x > 9", "z is unknown"),
        ("unknown(z) and not unknown(area)", "z is unknown; and area is city"),
        ('area in {sea, "dirt road"}', 'area is city, not sea or "dirt road"'),
        ("x > 9 or a or y > 1", "a is true; also, y is 5, above 1"),
        ("a implies x > 9", "a is true; and x is 2, at most 9"),
        ("big", "big is true [y is 5, above 4]"),
        (
            "(a or big) and not z > 1",
            "(a is true; also, big is true [y is 5, above 4]); "
            "and z is unknown, so not known to hold",
        ),
        ("violated(m)", "m is violated"),
        (
            "a and x < 3 or a and y > 1",
            "(a is true; and x is 2, below 3); also, (a is true; and y is 5, above 1)",
        ),
    ],
)
def test_grounds(condition, clause):
    judge = Judge.from_text(f"""
        input a
        input x, y: number
        optional input z: number
        input area: city | sea | "dirt road"
        y > 4 counts as big
        norm m: forbid big
        norm n: forbid {condition}
    """)
    explanation = judge.explain("n", {"a": True, "x": 2, "y": 5, "area": "city"})
    assert explanation.conduct == clause
    assert ("Caution" in str(explanation)) == explanation.ruling.unknown


def test_a_dilemma_and_an_override():
    judge = Judge.from_file(EXAMPLES / "classics" / "dilemma.norm")
    assert "contested by serve (as above)" in str(judge.explain("serve", {}))
    assert "an operator switched it on" in str(judge.explain("stay", {}, {"serve": "on"}))


def test_support_and_the_stakeholder_that_raises_an_argument():
    judge = Judge.from_text("""
        input a, b
        norm n: forbid a
        stakeholder s { argument r "Theirs" when b }
        stakeholder t { argument r "Ours" when a }
        argument foe
        argument friend
        r attacks n
        foe attacks r
        friend supports r
    """)
    assert str(judge.explain("n", {"a"})).splitlines()[-3:] == [
        '  r "Ours" (t): a is true',
        "    attacked by foe: it always arises",
        "    upheld by friend: it always arises",
    ]


def test_a_degree_that_is_not_taken_as_it_is():
    judge = Judge.from_text("optional input x: number\nnorm n: forbid true by x")
    assert judge.explain("n", {}).pricing.endswith("x is unknown, which counts as 1")
    assert judge.explain("n", {"x": 0}).pricing.endswith("x is 0, which counts as 1e-09")


def test_preferred_semantics():
    judge = Judge.from_file(EXAMPLES / "classics" / "floating.norm")
    facts = {"stole", "witness_a", "witness_b"}
    text = str(judge.explain("no_theft", facts))
    assert text.count("defeated in some extensions by") == 2
    assert text.endswith("Every one holds it.")
    undecided = judge.explain("forced", facts)
    assert (undecided.accepting, undecided.rejecting) == (("forced",), ("climbed",))
    assert str(undecided).endswith("{forced} holds it, but {climbed} does not.")


def chain(*attacks):
    names = sorted({name for attack in attacks for name in attack})
    lines = [f"argument {name}" for name in names] + [f"{a} attacks {b}" for a, b in attacks]
    return Judge.from_text("\n".join(lines)).explain("t", {})


@pytest.mark.parametrize(
    ("attacks", "def_by", "not_def"),
    [
        (["at", "ba"], {"t", "b"}, set()),
        (["at", "ba", "cb"], set(), {"a", "c"}),
        (["at", "ba", "cb", "dc"], {"t", "b", "d"}, set()),
        (["at", "ba", "ct"], {"b"}, {"c"}),
        (["at", "ta"], set(), {"a"}),
    ],
)
def test_def_by_and_not_def_worked_by_hand(attacks, def_by, not_def):
    document = json.loads(json.dumps(chain(*attacks).to_dict()))
    assert (set(document["def_by"]), set(document["not_def"])) == (def_by, not_def)


def svg_text(path):
    return [one.text for one in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_the_picture_holds_the_norms_own_debate(taxi, tmp_path):
    taxi.explain("no_stopping", PARKED).draw(tmp_path / "debate.svg")
    words = svg_text(tmp_path / "debate.svg")
    assert {"no_stopping", "violated", "parking_near", "absent"} <= set(words)
    assert "no_speeding" not in words


@pytest.mark.parametrize("text", ['"]; x -> y [', "<b>&amp;</b>", "\\N \\G \\", "a\x1b[31m"])
def test_users_text_stays_text_in_a_picture(text, tmp_path):
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    judge = Judge.from_text(f'stakeholder `{text}` {{ argument `{text}` "{escaped}" }}')
    explanation = judge.explain(text, {})
    explanation.draw(tmp_path / "debate.svg")
    assert svg_text(tmp_path / "debate.svg").count(text.replace("\x1b", "\\x1b")) == 2
    assert "\x1b" not in str(explanation)


def test_a_graph_too_large_to_lay_out_is_refused(tmp_path):
    explanation = chain(*((f"a{i}", "t") for i in range(600)))
    with pytest.raises(NormError, match="more than 1000 boxes and arrows"):
        explanation.draw(tmp_path / "debate.svg")
    explanation.draw(tmp_path / "debate.dot")
    assert [path.name for path in tmp_path.iterdir()] == ["debate.dot"]


def test_arguments_of_the_wrong_kind(taxi):
    with pytest.raises(NormError, match="a norm or an argument, not `list`"):
        taxi.explain(["no_stopping"], PARKED)
    with pytest.raises(NormError, match="must be a path, not `NoneType`"):
        taxi.explain("no_stopping", PARKED).draw(None)
