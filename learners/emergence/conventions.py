"""Writing the conventions that emerged as duties in a `.norm` file.

A convention is an action that nearly all agents came to choose in some role and state. A dispute is
a role and state in which different runs settled on different actions.
"""

from collections.abc import Sequence

import pandas as pd

from norms_dsl import NormError, load_text
from norms_dsl.syntax.printer import show_choice, show_name, show_text
from reasoner import Judge
from reasoner.core.inputs.spelling import one_line
from reasoner.gym.game import Game


def write_conventions(
    game: Game, conventions: pd.DataFrame, disputes: pd.DataFrame, runs: int
) -> str:
    """Return a `.norm` file with a duty for each convention, and a comment on each dispute.

    Both tables have the columns `role`, `state`, `action` and `converged`, which is the share of
    the `runs` that settled on that action.
    """
    lines = [
        "# Conventions that emerged: choices that 90% or more of the agents came to share.",
        "",
    ]
    lines += _inputs(game)
    for (role, state), rivals in disputes.groupby(["role", "state"], sort=False):
        shares = rivals[["action", "converged"]].to_numpy()
        counts = ", and ".join(f"{action} in {share * runs:.0f}" for action, share in shares)
        when = f"when {state}, " if len(game.states) > 1 else ""
        note = f"The runs disagree: {when}{role} chooses {counts} of {runs} runs."
        lines += ["", f"# {one_line(note)}"]
    if not disputes.empty:
        lines.append("# So none of those is a duty here. `to_norm(run=N)` writes one run's.")
    elif conventions.empty:
        lines += ["", "# None did in most runs." if runs > 1 else "# None did."]
    for *choice, share in conventions[["role", "state", "action", "converged"]].to_numpy():
        lines += ["", f"# In {share * runs:.0f} of {runs} runs", _duty(game, *choice)]
    text = "\n".join(lines) + "\n"
    load_text(text, name="<conventions>")  # raises if the game's names or conditions do not parse
    return text


def _inputs(game: Game) -> list[str]:
    """Declare each role's action, and either its state or the facts that decide the state."""

    def choice_input(name: str, choices: Sequence[str]) -> str:
        return f"input {show_name(name)}: {' | '.join(map(show_choice, choices))}"

    lines = []
    if game.conditions and game.facts:
        lines.append(_fact_inputs(game))
    for role in game.roles:
        if len(game.states) > 1 and not game.conditions:
            lines.append(choice_input(f"{role}_state", game.states))
        lines.append(choice_input(f"{role}_action", game.actions))
    return lines


def _fact_inputs(game: Game) -> str:
    """Declare the game's facts as numeric inputs."""
    return f"input {', '.join(map(show_name, game.facts))}: number"


def _duty(game: Game, role: str, state: str, action: str) -> str:
    """Write the norm that obliges a role to take an action in a state."""
    name = f"{role}_{action}"
    title = f"{role} chooses {action}"
    duty = f"oblige {show_name(f'{role}_action')} == {show_choice(action)}"
    if len(game.states) > 1:
        name += f"_when_{state}"
        title = f"When {state}, {title}"
        sees_state = f"{show_name(f'{role}_state')} == {show_choice(state)}"
        duty += f" when {game.conditions.get(state, sees_state)}"
    return f"norm {show_name(name)} {show_text(title)}: {duty}"


def check_conditions(game: Game, behaviour: pd.DataFrame) -> None:
    """Raise unless each state's condition holds in just the meetings where that state was seen.

    `behaviour` has a row for each meeting, with its facts and the state that each role saw.
    """
    inputs = f"{_fact_inputs(game)}\n" if game.facts else ""
    for state, condition in game.conditions.items():
        judge = Judge.from_text(f"{inputs}norm holds: forbid {condition}")
        holds = judge.audit(behaviour)["total_cost"] > 0
        if any((holds != (behaviour[f"{role}_state"] == state)).any() for role in game.roles):
            message = f"`{condition}` does not say when both roles see the state `{state}`"
            raise NormError(message, "mend the game's `conditions`, or leave them out")
