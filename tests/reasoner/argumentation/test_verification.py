"""The forms that answers take, and the reasons given for wrong ones."""

import subprocess
import sys

import pytest

from reasoner import Framework
from reasoner.argumentation.tasks import Task
from reasoner.argumentation.verification import verify
from reasoner.errors import AnswerError

# The complete extensions are {}, {a, c} and {b}.
NIXON = Framework("abc", [("a", "b"), ("b", "a"), ("b", "c")])
ODD = Framework("abc", [("a", "b"), ("b", "c"), ("c", "a")])


def check(task, answer, framework=NIXON):
    return verify(framework, Task.parse(*task.split()), answer)


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("EE-CO", "[[c,a],[],[b]]"),
        ("EE-CO", "[\n\t[a, c]\n\t[]\n\t[b]\n]\n\n3 solution(s) found\n"),
        ("EE-CO", "[]\n[a,c]\n[b]"),
        ("EE-CO", "w\nw a c \nw b"),
        ("EE-CO", "{in(a) in(c)}\n{in(b)}\n{}"),
        ("EE-CO", '{in("a"), in(c)}\r\n{b}\r\n{}'),
        ("EE-CO", "# three\n---\na\nc\n---\nb"),
        ("EE-PR", "a c\nb"),
        ("EE-PR", "[['a', 'c'], ['b']]"),
        ("EE-PR", '{"task": "EE-PR", "extensions": [["a", "c"], ["b"]]}'),
        ("DS-PR c", '{"task": "DS-PR", "accepted": false, "witness": ["b"]}'),
        ("SE-PR", "c solving\nw a c"),
        ("EE-GR", "[[]]"),
        ("EE-GR", "{}"),
        ("EE-GR", "# the empty set"),
        ("SE-GR", "w"),
        ("SE-GR", "[]\n1 solution(s) found"),
        ("SE-ST", "a\nc"),
        ("SE-ST", "[[b]]"),
        ("CE-CO", " 3\n"),
        ("DC-ST c", "yes"),
        ("DC-ST c", "YES\n[a,c]"),
        ("DC-CO a", "YES w a"),
        ("DS-PR c", "NO\nw b"),
        ("DS-PR c", "NO\nw"),
    ],
)
def test_forms(task, answer):
    assert check(task, answer) is None


@pytest.mark.parametrize("answer", ["[]", "", "NO", "[\n]\n0 solution(s) found", "UNSATISFIABLE"])
def test_no_extension_is_not_the_empty_extension(answer):
    assert check("EE-ST", answer, ODD) is None
    assert check("EE-PR", answer, ODD) == "the preferred extension {} is missing"


@pytest.mark.parametrize("options", [["0"], ["0", "--verbose=0"], ["1"]])
def test_the_output_of_plain_clingo(options):
    program = """
        { in(X) } :- arg(X).
        out(X) :- att(Y,X), in(Y).
        :- in(X), out(X).
        :- in(X), att(Y,X), not out(Y).
        :- arg(X), not in(X), out(Y) : att(Y,X).
    """ + NIXON.to_text("apx")
    command = [sys.executable, "-m", "clingo", *options]
    output = subprocess.run(command, input=program, capture_output=True, text=True).stdout
    assert (check("EE-CO", output) is None) == (options[0] == "0")


@pytest.mark.parametrize(
    ("task", "answer", "reason"),
    [
        ("SE-PR", "[a,b]", "{a, b} is not preferred: its members conflict: `b` attacks `a`"),
        ("SE-CO", "[c]", "`b` attacks its member `c`, and no member attacks `b`"),
        ("SE-CO", "[a]", "it leaves out `c`, which it defends"),
        ("SE-ST", "[a]", "it neither holds nor attacks `c`"),
        ("SE-GR", "[b]", "the smaller set {} is complete too, without `b`"),
        ("SE-ID", "[b]", "the ideal extension is {}, without `b`"),
        ("SE-PR", "[]", "{} is not preferred: the larger set"),
        ("SE-STG", "[a]", "has a larger range: it also holds or attacks `c`"),
        ("SE-PR", "[z]", "`z` is not an argument of the framework"),
        ("EE-PR", "[[b]]", "the preferred extension {a, c} is missing"),
        ("EE-PR", "[[b],[a,c],[c,a]]", "{a, c} is listed twice"),
        ("EE-PR", "[[b],[a,c],[]]", "{} is not preferred: the larger set"),
        ("EE-PR", "[[b],[a,c]]\n5 solution(s) found", "another number of solutions than the 2"),
        ("CE-ST", "3", "the number of stable extensions is 2, not 3"),
        ("DC-ST b", "NO", "the stable extension {b} holds `b`"),
        ("DS-ST b", "YES", "the stable extension {a, c} leaves out `b`"),
        ("DC-GR b", "YES", "no grounded extension holds `b`"),
        ("DC-ST c", "YES\nw b", "the witness {b} does not hold `c`"),
        ("DS-PR c", "NO\nw a", "every preferred extension that includes it holds `c`"),
    ],
)
def test_reasons(task, answer, reason):
    assert reason in check(task, answer)


@pytest.mark.parametrize(
    ("task", "answer", "message"),
    [
        ("EE-PR", "[[b],\n[a,c]", "line 2 .* a bracket is not closed"),
        ("EE-PR", "[[b]],[a,c]", r"`\[` is out of place"),
        ("EE-PR", "[[b],a]", "`a` is out of place"),
        ("EE-PR", "Solving...\nUNKNOWN", "clingo did not finish"),
        ("SE-GR", "Answer: 1\nacc(b)\nSATISFIABLE", "no `in/1` atom, but shows `acc`"),
        ("SE-GR", "clingo version 5\nSolving...\nSATISFIABLE", "shows no answer set"),
        ("SE-GR", "SATISFIABLE", "shows no answer set"),
        ("SE-GR", '{"task": "CE-GR", "count": 1}', "holds no answer to SE"),
        ("SE-PR", "", "the answer is empty"),
        ("SE-PR", "[[b],[a,c]]", "SE asks for one extension, but there are 2"),
        ("EE-PR", '{"Solver": "clingo"}', "without `--outf`"),
        ("CE-PR", "two", "one whole number"),
        ("DC-PR a", "[a,c]", "starts with `YES` or `NO`"),
        ("DC-PR a", "YES\nNO", "only one witness may follow"),
    ],
)
def test_unreadable_answers(task, answer, message):
    with pytest.raises(AnswerError, match=message):
        check(task, answer)


def test_arguments_named_like_an_answers_words():
    framework = Framework(["w", "NO"], [("w", "NO")])
    assert check("SE-ST", "w w", framework) is None
    with pytest.raises(AnswerError, match="`w` may be the argument"):
        check("SE-ST", "w", framework)
