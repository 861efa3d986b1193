"""The parts of the page, as HTML. Jinja escapes all that is the user's.

The `State` is what the user has entered, and an `Editor` applies a button's action to it. `Loaded`
has the `judge` and any table's `cases`. A `Scene` has the `trace` (the verdict with its workings)
of the step in view, and that step's `place` in a `timeline` of traces, which is empty unless the
rules look at earlier steps. The *subject* is the norm or argument to explain.
"""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from norms_cli.explorer.actions import Editor, clock_input
from norms_cli.explorer.as_test import as_test
from norms_cli.explorer.controls import controls_of, texts_of
from norms_cli.explorer.duty_lines import duty_chart
from norms_cli.explorer.files import Files, Loaded
from norms_cli.explorer.scene import Scene, scene_of
from norms_cli.explorer.state import State
from norms_dsl import NormError
from reasoner import time_limit
from reasoner.analysis import find_fixes
from reasoner.analysis.witnesses import IF_FINITE
from reasoner.audit.report.views import picture_address, step_view, templates
from reasoner.explain.explanation import explain

FOLDER = Path(__file__).parent

_TEMPLATES = templates(FOLDER)
_SECONDS_TO_JUDGE, _SECONDS_TO_FIX = 10, 2  # the server does one thing at a time


class View(NamedTuple):
    """The `state` after an action, the names of its `inputs`, and two parts of the page."""

    state: dict[str, object]
    inputs: list[str]
    controls: str
    results: str


def frame(files: Files) -> str:
    """The page, before its script has filled it."""
    return _render("page", name=Path(files.path).name)


def style_sheet() -> str:
    """The report's style sheet, followed by the explorer's own."""
    return _render("style")


def view(files: Files, state: State, action: str, value: str) -> View:
    """Do an action, and show what comes of it. Errors are shown in place."""
    if isinstance(loaded := files.contents, NormError):
        return View(asdict(state), [], "", _render("error", error=str(loaded)))
    editor, refusal = Editor(state, loaded), ""
    editor.fit()
    try:
        editor.apply(action, value)
    except NormError as error:
        refusal = _for_the_page(error)
    editor.fit()
    try:
        with time_limit(_SECONDS_TO_JUDGE):
            results = _results(state, loaded, scene_of(state, loaded))
    except NormError as error:
        results = _render("error", error=_for_the_page(error))
    inputs = list(loaded.judge.program.inputs)
    return View(asdict(state), inputs, _controls(state, loaded, refusal), results)


def _for_the_page(error: NormError) -> str:
    """An error about the facts, without any advice on the options of a command."""
    advice = [part for part in (error.help or "").split("; ") if "`--" not in part]
    return str(NormError(error.message, "; ".join(advice)))


def _controls(state: State, loaded: Loaded, refusal: str) -> str:
    program = loaded.judge.program
    return _render(
        "controls",
        state=state,
        program=program,
        cases=loaded.cases,
        has_history=loaded.judge.has_history,
        has_gap=clock_input(program) is not None,
        controls=controls_of(program, state.texts),
        refusal=refusal,
    )


def _results(state: State, loaded: Loaded, scene: Scene) -> str:
    program, name = loaded.judge.program, _subject(state, scene)
    explanation, picture = explain(name, scene.trace) if name else None, None
    if explanation:
        with suppress(NormError):  # too many to draw
            picture = picture_address(explanation.to_dot())
    return _render(
        "results",
        state=state,
        program=program,
        verdict=scene.trace.verdict,
        subject=name,
        explanation=explanation and str(explanation),
        picture=picture,
        steps=list(map(step_view, scene.timeline)),
        place=scene.place,
        duties=duty_chart(scene.timeline),
        test=_test(state, scene),
        warnings=list(map(str, program.warnings)),
    )


def _subject(state: State, scene: Scene) -> str | None:
    """The user's choice of norm, or else the one that most needs explaining."""
    verdict = scene.trace.verdict
    by_status = {ruling.status: name for name, ruling in reversed(verdict.norms.items())}
    notable = (by_status[x] for x in ("defeated", "undecided", "pending") if x in by_status)
    names = state.norm, *verdict.violations, *verdict.in_doubt, *notable, *verdict.norms
    return next((name for name in (*names, *verdict.arguments) if name is not None), None)


def _test(state: State, scene: Scene) -> str | None:
    """A row of a log has none, since the rest of the log bears on its verdict."""
    if scene.timeline and state.row:
        return None
    steps = [trace.facts for trace in (*scene.timeline[: scene.place], scene.trace)]
    is_ended = state.is_ended and scene.place == len(scene.timeline) - 1
    try:
        return as_test(scene.trace.program, steps, is_ended, scene.trace.verdict)
    except NormError as error:
        return f"# {error}"


def fixes(files: Files, state: State) -> str:
    """The smallest changes that would end the violation that is being explained."""
    if isinstance(loaded := files.contents, NormError):
        return ""
    Editor(state, loaded).fit()
    program = loaded.judge.program
    try:
        scene = scene_of(state, loaded)
        facts = {name: scene.trace.facts[name] for name in program.inputs}
        name = _subject(state, scene) or ""
        found = find_fixes(scene.judge, name, facts, time_limit=_SECONDS_TO_FIX)
    except NormError as error:
        return _render("fixes", fixes=[], why_none=f"A fix is not decided: {error.message}.")
    which = "this step's facts" if scene.timeline else "the facts"
    scope = f", {IF_FINITE}" if found.idealised else ""
    offers = [(str(fix), json.dumps(texts_of(program, fix.changes))) for fix in found]
    return _render("fixes", fixes=offers, why_none=f"No change of {which} would end it{scope}.")


def _render(part: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{part}.jinja").render(values)
