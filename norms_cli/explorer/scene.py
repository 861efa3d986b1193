"""The verdicts that the page's state leads to.

The `State` has the texts typed for each of its `steps`, the `place` of the step in view, and the
table's `row` that they came from, if any. Rules have a *history* if they have a deadline or look
back. They then judge a *case*, a sequence of steps. A `Monitor` follows those steps, and a `Replay`
judges a table's row after the earlier rows of its case.
"""

from typing import NamedTuple

from norms_cli.explorer.controls import Facts, facts_of, texts_of
from norms_cli.explorer.files import Loaded
from norms_cli.explorer.state import State
from norms_dsl import NormError
from reasoner import Judge, Monitor
from reasoner.core.trace import Trace
from reasoner.history.log.replay import Replay

_STEPS_AROUND = 25  # the row in view, on the timeline of a table's case


class Scene(NamedTuple):
    """The step in view, among the others.

    Attributes:
        trace: The verdict on it, in full.
        judge: What judged it: the judge, or a monitor as it was before that step.
        timeline: The traces of the steps around it, and its own. It is empty with no history.
        place: Its place in the timeline.
    """

    trace: Trace
    judge: Judge | Monitor
    timeline: list[Trace]
    place: int


def scene_of(state: State, loaded: Loaded) -> Scene:
    """Judge the state. Raises `NormError` if the facts of a step do not fit the rules."""
    judge, cases = loaded
    if not judge.has_history:
        return Scene(judge.trace(facts_of(judge.program, state.texts)), judge, [], 0)
    if cases and cases.replay and state.row:
        in_table = texts_of(judge.program, cases.facts(state.row))
        edits = {name: text for name, text in state.texts.items() if text != in_table.get(name)}
        return _of_row(cases.replay, state.row, facts_of(judge.program, edits))
    return _of_own_steps(judge, state)


def _of_row(replay: Replay, row: int, changes: Facts) -> Scene:
    """The row is judged as in an audit. Its changes have no bearing on the later rows."""
    trace, _, before = replay.row(row, changes, None)
    ((timeline, _),) = replay.cases_of([row], _STEPS_AROUND)
    place = [step.past and step.past.now.row for step in timeline].index(row)
    if changes:
        timeline = [*timeline[:place], trace]
    return Scene(trace, before, timeline, place)


def _of_own_steps(judge: Judge, state: State) -> Scene:
    """The steps are judged as those of a test are."""
    monitor, timeline = judge.simulated_monitor(), list[Trace]()
    for place, texts in enumerate(state.steps):
        if place == state.place:
            before = monitor.fork()
        try:
            monitor(facts := facts_of(judge.program, texts))
        except NormError as error:
            raise NormError(f"step {place + 1}: {error.message}", error.help) from None
        timeline.append(monitor.trace())
    if state.is_ended:
        monitor.close(facts if judge.program.timeline.case else None)
        timeline[-1] = monitor.trace()
    return Scene(timeline[state.place], before, timeline, state.place)
