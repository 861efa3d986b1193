"""Every task under every semantics, and the verifier, on seeded random frameworks."""

import random
from itertools import combinations

import pytest

from reasoner import Framework
from reasoner.argumentation.tasks import CODES, PROBLEMS, Task, show_answer, solve
from reasoner.argumentation.verification import verify
from tests.brute_force import all_semantics, random_framework
from tests.conftest import seeds


def brackets(members):
    return f"[{','.join(members)}]"


@pytest.mark.parametrize("seed", seeds(20))
def test_every_task(seed):
    arguments, attacks = random_framework(seed)
    framework, truth = Framework(arguments, attacks), all_semantics(arguments, attacks)
    for semantics in CODES.values():
        expected, found = truth[semantics], list(framework.extensions(semantics))
        assert (set(found), len(found)) == (expected, len(expected))
        assert framework.count(semantics) == len(expected)
        assert framework.extension(semantics) in (expected or {None})
        for x in arguments:
            holding = {one for one in expected if x in one}
            credulous, sceptical = (
                framework.credulous(x, semantics),
                framework.sceptical(x, semantics),
            )
            assert (bool(credulous), bool(sceptical)) == (bool(holding), holding == expected)
            assert credulous.witness in (holding or {None})
            assert sceptical.witness in (expected - holding or {None})
            assert framework.credulous(x, semantics, witness=False).accepted == bool(credulous)
            assert framework.sceptical(x, semantics, witness=False).accepted == bool(sceptical)


@pytest.mark.parametrize("seed", seeds(10))
def test_verify_accepts_just_the_right_answers(seed):
    arguments, attacks = random_framework(seed)
    framework, truth = Framework(arguments, attacks), all_semantics(arguments, attacks)
    rng = random.Random(seed)

    def passes(task, answer, query=None):
        return verify(framework, Task.parse(task, query), answer) is None

    for code, semantics in CODES.items():
        right = sorted(truth[semantics], key=sorted)
        query = rng.choice(arguments) if arguments else None
        for problem in PROBLEMS if arguments else ("SE", "EE", "CE"):
            task = Task.parse(f"{problem}-{code}", query)
            for format in ("apx", "i23"):
                assert (
                    verify(framework, task, show_answer(solve(framework, task), task, format))
                    is None
                )

        nearby = {one ^ {x} for one in right for x in arguments}
        for members in nearby | truth["admissible"] | truth["stage"]:
            assert passes(f"SE-{code}", brackets(members)) == (members in right)
        assert passes(f"SE-{code}", "NO") == (not right)
        assert not passes(f"CE-{code}", str(len(right) + 1))
        for place, one in list(enumerate(right))[:3]:
            others = right[:place] + right[place + 1 :]
            altered = [[*others, one ^ {x}] for x in arguments]
            for wrong in (others, [*right, one], *altered):
                assert not passes(f"EE-{code}", brackets(map(brackets, wrong)))

        for problem, quantifier in (("DC", any), ("DS", all)) if arguments else ():
            accepted = quantifier(query in one for one in right)
            assert passes(f"{problem}-{code}", "YES", query) == accepted
            assert passes(f"{problem}-{code}", "NO", query) != accepted
        for members in truth["admissible"] | truth["stage"] if arguments else ():
            line = " ".join(["\nw", *members])
            shows_yes = members in truth["admissible" if code == "CO" else semantics]
            assert passes(f"DC-{code}", "YES" + line, query) == (shows_yes and query in members)
            above = [one for one in right if one == members]
            if code == "PR" and members in truth["admissible"]:
                above = [one for one in right if one >= members]
            assert passes(f"DS-{code}", "NO" + line, query) == any(
                query not in one for one in above
            )


def test_the_random_frameworks_tell_the_semantics_apart():
    truths = [all_semantics(*random_framework(seed)) for seed in range(80)]
    for one, other in combinations(CODES.values(), 2):
        assert sum(truth[one] != truth[other] for truth in truths) >= 3, (one, other)
