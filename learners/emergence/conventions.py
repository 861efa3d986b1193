"""The conventions that emerged, as duties in a `.norm` file."""

import pandas as pd

from norms_dsl import load_text
from norms_dsl.printer import show_choice, show_name, show_text
from reasoner.game import Game


def write_conventions(game: Game, conventions: pd.DataFrame) -> str:
    """`conventions` has a row for each: its `role`, `state`, `action` and agents' `share`."""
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
    if conventions.empty:
        lines += ["", "# None did."]
    for role, state, action, share in conventions[["role", "state", "action", "share"]].to_numpy():
        name, text, when = f"{role}_{action}", f"{role} chooses {action}", ""
        if len(game.states) > 1:
            name, text = f"{name}_when_{state}", f"When {state}, {text}"
            seen = f"{show_name(f'{role}_state')} == {show_choice(state)}"
            when = f" when {game.conditions.get(state, seen)}"
        duty = f"oblige {show_name(f'{role}_action')} == {show_choice(action)}{when}"
        lines += [
            "",
            f"# {share:.1%} of the agents",
            f"norm {show_name(name)} {show_text(text)}: {duty}",
        ]
    load_text(text := "\n".join(lines) + "\n", name="<conventions>")
    return text
