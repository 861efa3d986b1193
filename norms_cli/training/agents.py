"""Which agent an environment gets: a table where that will do, and else a neural network."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from norms_cli.terminal import progress_bar
from norms_dsl import NormError

if TYPE_CHECKING:
    from reasoner.gym.wrapper import Env

_DEEP_SETTINGS = ("risk", "budget", "discount", "device")
_DEFAULTS = {"selection": "adaptive"}


def trained(
    make_env: "Callable[[], Env]",
    seed: int,
    steps: int,
    settings: dict[str, Any],
    title: str | None,
) -> Any:
    """`settings` are the agent's, and `agent` if its kind is given. `title` is for a
    progress bar.
    """
    import learners
    from learners.tabular.spaces import suits_a_table

    settings, env = dict(settings), make_env()
    kind = settings.pop("agent", None) or ("tabular" if suits_a_table(env) else "deep")
    if kind == "tabular":
        if settings.pop("device", None):
            raise NormError("`--device` is for the deep agent", "choose it with `--agent deep`")
        agent: Any = learners.NormativeAgent(env, seed, **settings)
    else:
        env.close()
        agent = learners.DeepNormativeAgent(make_env, seed, **_for_deep(settings))
    with progress_bar(title or "", "step", shown=bool(title)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no policy passed")  # the report says both of these
        warnings.filterwarnings("ignore", category=learners.IdleWarning)
        return agent.learn(steps, lambda done, steps: advance(done / steps, done))


def loaded(folder: str, env: "Env") -> Any:
    import learners
    from learners.agent_files import reading_agent

    with reading_agent(folder) as (settings, _):
        is_deep = settings["kind"] == "deep"
    return (learners.DeepNormativeAgent if is_deep else learners.NormativeAgent).load(folder, env)


def _for_deep(settings: dict[str, Any]) -> dict[str, Any]:
    for name, value in settings.items():
        if name not in _DEEP_SETTINGS and value not in (None, _DEFAULTS.get(name, False)):
            option = "--" + name.replace("_", "-").replace("goals", "goal")
            help = "make the observations and actions discrete, or leave the option out"
            raise NormError(f"`{option}` is for the tabular agent, and this is the deep one", help)
    return {name: settings[name] for name in _DEEP_SETTINGS if name in settings}
