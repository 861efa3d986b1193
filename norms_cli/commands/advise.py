"""`norm advise`: which options are permitted, and why the others are not.

An *option* is a set of facts that the user could bring about. In a *dilemma*, every option violates
a norm, and the *best* ones are then the least bad.
"""

from collections.abc import Sequence

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.situation import Situation, as_facts, read_json, situation_options
from norms_cli.terminal import exit_status, say, say_json, say_table
from norms_dsl import Program
from reasoner import Advice, FactError
from reasoner.advice.advice import show_option

_MOST_ROWS, _MOST_IN_JSON = 20, 1000


@click.command("advise")
@click.argument("file")
@situation_options
@option("--choose INPUT...", "A flag or a choice, each of whose values is weighed.")
@option("--options FILE.json", "Named options, each with the facts that it sets.", to="named")
@option("--why", "Explain each option that is ruled out in full.")
@common.time_limit(common.MINUTE)
@common.semantics
@common.json
def command(
    file: str,
    choose: tuple[str, ...],
    named: str | None,
    why: bool,
    semantics: str | None,
    as_json: bool,
    situation: Situation,
) -> None:
    """Say which options are permitted, before one is taken.

    A FACT is `flag` or `name=value`. Exits 1 on a dilemma, in which none is.
    """
    if bool(choose) == bool(named):
        raise click.UsageError("give either --choose INPUT or --options FILE.json")
    judge = common.open_judge(file, semantics)
    chosen = _input_names(choose, judge.program)
    options = _read_options(named) if named else None
    # A table need not give the inputs that every option sets.
    open_inputs = set.intersection(*map(set, options.values())) if options else set(chosen)
    facts, adviser = situation.gather(judge, open_inputs)
    advice = adviser.advise(facts, chosen, options, situation.overrides())
    if as_json:
        say_json(_document(advice))
    else:
        _show(advice, why)
    raise SystemExit(exit_status(advice.dilemma, False))


def _input_names(words: Sequence[str], program: Program) -> list[str]:
    """Split the words of `--choose` at commas, except a word that is itself an input's name."""
    names = []
    for word in words:
        for name in [word] if word in program.inputs else word.split(","):
            names.append(name if name in program.inputs else name.strip())
    return names


def _read_options(path: str) -> dict[str, dict[str, object]]:
    """Read a JSON file that gives the facts of each option, by its name."""
    options = read_json(path)
    if not isinstance(options, dict) or not options:
        help = 'write one object, as in `{"brake": {"speed": 30}, "pass": {"speed": 70}}`'
        raise FactError(f"`{path}` does not hold named options", help)
    return {
        name: as_facts(facts, f"option `{name}` of `{path}`") for name, facts in options.items()
    }


def _document(advice: Advice) -> dict[str, object]:
    """Return the advice as JSON. Long lists are cut; "complete" says whether "best" is whole."""
    best = list(advice.best[: _MOST_IN_JSON + 1])
    ruled_out = advice.ruled_out
    if ruled_out is None:  # there are too many to list, so only a dilemma's best are explained
        ruled_out = best[:_MOST_IN_JSON] if advice.dilemma else []
    return {
        "dilemma": advice.dilemma,
        "permitted": advice.permitted[:_MOST_IN_JSON],
        "required": advice.required,
        "best": best[:_MOST_IN_JSON],
        "complete": len(best) <= _MOST_IN_JSON,
        "ruled_out": [
            {
                "option": choice,
                "explanations": [reason.to_dict() for reason in advice.why(choice).values()],
            }
            for choice in ruled_out
        ],
    }


def _show(advice: Advice, why: bool) -> None:
    """Print the table of options. With `why`, also explain those that violate a norm."""
    say_table([("option", "advice", ""), *advice.rows(_MOST_ROWS)])
    for remark in advice.remarks:
        say(remark)
    if why:
        others = [choice for choice in advice.ruled_out or () if choice not in advice.best]
        least_bad = advice.best[:_MOST_ROWS] if advice.dilemma else []
        for choice in [*least_bad, *others[:_MOST_ROWS]]:
            say(f"\n{show_option(choice)}: {advice.why(choice)}")
