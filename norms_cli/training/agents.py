"""Which agent an environment gets: a table where that will do, and else a neural network."""

import warnings
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from norms_cli.terminal import progress_bar
from norms_dsl import NormError

if TYPE_CHECKING:
    from reasoner.gym.wrapper import Env

_DEEP_SETTINGS = ("risk", "budget", "discount", "device")
SOCIETY_SETTINGS = ("selfish", "fine", "detection")
_DEFAULTS = {"selection": "adaptive", "discount": 0.99}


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
    from reasoner.gym.wrapper import has_many_agents

    settings, env = dict(settings), make_env()
    society = {name: settings.pop(name) for name in SOCIETY_SETTINGS if name in settings}
    agent: Any
    if has_many_agents(env):
        env.close()
        _refuse_others(settings, (), "is for a single agent, and this environment has many")
        agent = learners.Society(make_env, seed, **society)
    elif society:
        raise NormError(f"`--{next(iter(society))}` is for an environment with many agents")
    elif settings.pop("agent", "tabular" if suits_a_table(env) else "deep") == "tabular":
        if settings.pop("device", None):
            raise NormError("`--device` is for the deep agent", "choose it with `--agent deep`")
        agent = learners.NormativeAgent(env, seed, **settings)
    else:
        env.close()
        agent = learners.DeepNormativeAgent(make_env, seed, **_for_deep(settings))
    with progress_bar(title or "", "step", shown=bool(title)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no policy passed")  # the report says both of these
        warnings.filterwarnings("ignore", category=learners.IdleWarning)
        return agent.learn(steps, lambda done, steps: advance(done / steps, done))


def loaded(folder: str, env: "Env") -> Any:
    import learners
    from learners.agent_files import CLASSES, reading_agent

    with reading_agent(folder) as (settings, _):
        name = CLASSES[settings["kind"]]
    return getattr(learners, name).load(folder, env)


def _for_deep(settings: dict[str, Any]) -> dict[str, Any]:
    help = "make the observations and actions discrete, or leave the option out"
    _refuse_others(
        settings, _DEEP_SETTINGS, "is for the tabular agent, and this is the deep one", help
    )
    return {name: settings[name] for name in _DEEP_SETTINGS if name in settings}


def _refuse_others(
    settings: dict[str, Any], taken: Collection[str], reason: str, help: str | None = None
) -> None:
    """Raise if a setting that is not `taken` has been changed from its default."""
    for name, value in settings.items():
        if name not in taken and value not in (None, _DEFAULTS.get(name, False)):
            option = "--" + name.replace("_", "-").replace("goals", "goal")
            raise NormError(f"`{option}` {reason}", help)
