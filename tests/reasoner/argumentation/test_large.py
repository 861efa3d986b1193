"""The quick ways for large files give what the plain ones do."""

import pickle
import random
import subprocess
import sys

import pytest

from reasoner import Framework, FrameworkError
from reasoner.argumentation import arrays, semantics
from reasoner.argumentation.formats import reading, regular
from reasoner.argumentation.graph import attacked_by, defended_where, parts_of, reduced
from tests.brute_force import all_semantics
from tests.conftest import EXAMPLES, refused, seeds


def random_framework(rng, size, density):
    names = [f"a{n}" for n in range(size)]
    return Framework(names, [rng.choices(names, k=2) for _ in range(int(size * density))])


def read(text, format):
    try:
        framework = Framework.from_text(text, format)
    except FrameworkError as error:
        return str(error)
    return framework.arguments, sorted(framework.attacks)


@pytest.mark.parametrize("sizes", [(2**19, 2**23), (0, 2**23), (0, 0)])
@pytest.mark.parametrize("format", ["apx", "tgf", "i23"])
def test_reading_in_bulk_gives_what_reading_by_line_does(format, sizes, monkeypatch):
    monkeypatch.setattr(regular, "LARGE", sizes[0])
    monkeypatch.setattr(regular, "HUGE", sizes[1])
    rng, texts = random.Random(0), []
    for _ in seeds(600):
        text = random_framework(rng, rng.randint(1, 12), rng.random()).to_text(format)
        assert getattr(regular, format)(text.encode(), 100)
        for _ in range(rng.choice([0, 1, 1, 2])):
            place, slip = rng.randrange(len(text)), rng.choice([*"01a \n\t#%(),.-é", "", "9" * 25])
            text = text[:place] + slip + text[place + rng.randint(0, 1) :]
        texts.append(text)
    in_bulk = [read(text, format) for text in texts]
    monkeypatch.setitem(reading._IN_BULK, format, lambda *_: None)
    assert in_bulk == [read(text, format) for text in texts]


@pytest.mark.parametrize("seed", seeds(30))
def test_arrays_give_what_lists_do(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(arrays, "_NARROW", rng.choice([1, 4, 1000]))
    framework = random_framework(rng, 200, rng.choice([0, 0.7, 1.5, 3]))
    monkeypatch.setattr(regular, "LARGE", 0)
    lists, large = framework.graph, Framework.from_text(framework.to_text("i23")).graph
    large = pickle.loads(pickle.dumps(large))
    assert isinstance(large, arrays.ArrayGraph)
    some, admissible = frozenset(rng.sample(range(200), 120)), framework.extension("preferred")
    for start in ((), list(map(framework.number, admissible))):
        assert reduced(large, start) == reduced(lists, start)
    for function in (attacked_by, defended_where):
        assert function(some, large) == function(some, lists)
    sorted_lists = list(map(sorted, lists))
    assert sorted(parts_of(large, sorted(some))) == sorted(parts_of(sorted_lists, sorted(some)))


@pytest.mark.parametrize("seed", seeds(40))
def test_sceptical_acceptance_by_the_disjunctive_program_alone(seed, monkeypatch):
    monkeypatch.setattr(semantics, "_ROUNDS", 0)
    framework = random_framework(random.Random(seed), 7, 2.5)
    extensions = all_semantics(set(framework.arguments), set(framework.attacks))["preferred"]
    for name in framework.arguments:
        found = framework.sceptical(name, "preferred")
        assert found.accepted == all(name in one for one in extensions)
        assert found.accepted or found.witness in extensions


@pytest.mark.parametrize("seed", seeds(10))
def test_an_extension_grown_from_self_defence_is_preferred(seed):
    rng = random.Random(seed)
    for _ in range(30):
        attacks = [tuple(rng.choices(range(8), k=2)) for _ in range(rng.randint(4, 14))]
        attacks += [(target, attacker) for attacker, target in attacks if rng.random() < 0.3]
        expected = all_semantics(set(range(8)), set(attacks))["preferred"]
        assert Framework(range(8), attacks).extension("preferred") in expected


def test_what_self_defence_decides_needs_no_solver(monkeypatch):
    monkeypatch.delattr(semantics, "Search")
    attacks = [("a", "b"), ("b", "a"), ("a", "c"), ("c", "d"), ("d", "e"), ("e", "c")]
    assert Framework("abcde", attacks).extension("preferred") == {"a", "d"}


def test_a_small_file_loads_neither_numpy_nor_the_language():
    code = (
        "import sys; from norms_cli.main import main; main(sys.argv[1:], standalone_mode=False); "
    )
    code += "assert not {'numpy', 'lark'} & {*sys.modules}"
    arguments = "solve", "-p", "SE-PR", "-f", EXAMPLES / "nixon.apx"
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)


def test_what_is_not_supported_is_named(write):
    aba, plain = write("f.aba", "# a comment\np aba 3\na 1\n"), write("f.af", "p af 1\n")
    assert "ABA is not supported" in refused("solve", "-p", "SE-PR", "-f", aba)
    assert "is a dynamic task" in refused("solve", "-p", "SE-PR-D", "-f", plain, "-m", "f.apxm")
    assert "dynamic tasks" in refused("verify", "-p", "SE-PR", "-f", plain, "-m", "f.apxm", plain)
