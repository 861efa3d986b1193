"""A public call that is given the wrong kind of thing says so, with help."""

import pytest

from reasoner import Judge, NormError
from reasoner.analysis import diff, find_fixes, prove_claims, review, run_tests, unexercised

JUDGE = Judge.from_text("input late \n norm punctual: forbid late")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run_tests("x.norm"), "expected a `Judge`, but got `str`"),
        (lambda: unexercised("x.norm", []), "expected a `Judge`"),
        (lambda: unexercised(JUDGE, None), "expected the results of tests"),
        (lambda: unexercised(JUDGE, ["a test"]), "expected the result of a test"),
        (lambda: prove_claims(JUDGE.program), "expected a `Judge`, but got `Program`"),
        (lambda: review("x.norm"), "expected a `Judge`"),
        (lambda: diff("x.norm", JUDGE), "expected a `Judge`"),
        (lambda: diff(JUDGE, "x.norm"), "expected a `Judge`"),
        (lambda: find_fixes("x.norm", "punctual", {"late"}), "expected a `Judge` or a `Monitor`"),
        (lambda: find_fixes(JUDGE, {"late"}, "punctual"), "expected the name of a norm"),
        (lambda: find_fixes(JUDGE, "punctual", {"late"}, True), "expected a list of inputs"),
    ],
)
def test_the_wrong_type_is_refused(call, message):
    with pytest.raises(NormError, match=message) as caught:
        call()
    assert caught.value.help
