"""The conventions that emerged, as duties in a `.norm` file."""

import pandas as pd

from norms_dsl import NormError, load_text
from norms_dsl.syntax.printer import show_choice, show_name, show_text
from reasoner import Judge
from reasoner.core.inputs.spelling import one_line
from reasoner.gym.game import Game


def write_conventions(
    game: Game, conventions: pd.DataFrame, disputes: pd.DataFrame, runs: int
) -> str:
    """Both tables have a row for each convention: its `role`, `state`, `action` and `converged`."""
    lines = [
        "# Conventions that emerged: choices that 90% or more of the agents came to share.",
        "",
    ]
    if game.conditions and game.facts:
        lines.append(f"input {', '.join(map(show_name, game.facts))}: number")
    reads_states = len(game.states) > 1 and not game.conditions
    for role in game.roles:
        for kind, names in [("state", game.states)] * reads_states + [("action", game.actions)]:
            lines.append(
                f"input {show_name(f'{role}_{kind}')}: {' | '.join(map(show_choice, names))}"
            )
    for (chooser, seen_as), rivals in disputes.groupby(["role", "state"], sort=False):
        counts = (f"{x} in {n * runs:.0f}" for x, n in rivals[["action", "converged"]].to_numpy())
        when = f"when {seen_as}, " * (len(game.states) > 1)
        note = f"The runs disagree: {when}{chooser} chooses {', and '.join(counts)} of {runs} runs."
        lines += ["", f"# {one_line(note)}"]
    if not disputes.empty:
        lines.append("# So none of those is a duty here. `to_norm(run=N)` writes one run's.")
    elif conventions.empty:
        lines += ["", "# None did in most runs." if runs > 1 else "# None did."]
    for role, state, action, converged in conventions[
        ["role", "state", "action", "converged"]
    ].to_numpy():
        name, text, when = f"{role}_{action}", f"{role} chooses {action}", ""
        if len(game.states) > 1:
            name, text = f"{name}_when_{state}", f"When {state}, {text}"
            seen = f"{show_name(f'{role}_state')} == {show_choice(state)}"
            when = f" when {game.conditions.get(state, seen)}"
        duty = f"oblige {show_name(f'{role}_action')} == {show_choice(action)}{when}"
        lines += [
            "",
            f"# In {converged * runs:.0f} of {runs} runs",
            f"norm {show_name(name)} {show_text(text)}: {duty}",
        ]
    load_text(text := "\n".join(lines) + "\n", name="<conventions>")
    return text


def check_conditions(game: Game, behaviour: pd.DataFrame) -> None:
    """Each state's condition must hold of just the meetings in which the agents saw that state."""
    inputs = f"input {', '.join(map(show_name, game.facts))}: number\n" * bool(game.facts)
    for state, condition in game.conditions.items():
        judge = Judge.from_text(f"{inputs}norm holds: forbid {condition}")
        holds = judge.audit(behaviour)["total_cost"] > 0
        if any((holds != (behaviour[f"{role}_state"] == state)).any() for role in game.roles):
            message = f"`{condition}` does not say when both roles see the state `{state}`"
            raise NormError(message, "mend the game's `conditions`, or leave them out")
