"""`norm advise`: which options are permitted, and why the others are not."""

from collections.abc import Sequence
from typing import Any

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
    chosen, options = _names(choose, judge.program), _options(named) if named else None
    in_all = set.intersection(*map(set, options.values())) if options else set(chosen)
    facts, adviser = situation.gather(judge, in_all)
    advice = adviser.advise(facts, chosen, options, situation.overrides())
    say_json(_document(advice)) if as_json else _show(advice, why)
    raise SystemExit(exit_status(advice.dilemma, False))


def _names(words: Sequence[str], program: Program) -> list[str]:
    lists = ([word] if word in program.inputs else word.split(",") for word in words)
    return [name if name in program.inputs else name.strip() for some in lists for name in some]


def _options(path: str) -> dict[str, dict[str, Any]]:
    if not isinstance(options := read_json(path), dict) or not options:
        help = 'write one object, as in `{"brake": {"speed": 30}, "pass": {"speed": 70}}`'
        raise FactError(f"`{path}` does not hold named options", help)
    return {name: as_facts(one, f"option `{name}` of `{path}`") for name, one in options.items()}


def _document(advice: Advice) -> dict[str, Any]:
    best = list(advice.best[: _MOST_IN_JSON + 1])
    others = best[:_MOST_IN_JSON] * advice.dilemma if advice.ruled_out is None else advice.ruled_out
    return {
        "dilemma": advice.dilemma,
        "permitted": advice.permitted[:_MOST_IN_JSON],
        "required": advice.required,
        "best": best[:_MOST_IN_JSON],
        "complete": len(best) <= _MOST_IN_JSON,
        "ruled_out": [
            {"option": one, "explanations": [x.to_dict() for x in advice.why(one).values()]}
            for one in others
        ],
    }


def _show(advice: Advice, why: bool) -> None:
    say_table([("option", "advice", ""), *advice.rows(_MOST_ROWS)])
    for remark in advice.remarks:
        say(remark)
    if why:
        others = [one for one in advice.ruled_out or () if one not in advice.best]
        for one in [*advice.best[: _MOST_ROWS * advice.dilemma], *others[:_MOST_ROWS]]:
            say(f"\n{show_option(one)}: {advice.why(one)}")
