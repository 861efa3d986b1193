"""Making, training and loading the kind of agent that suits an environment.

Discrete observations and actions get the tabular agent, and others get the deep one. An environment
with many agents gets a `Society`.
"""

import warnings
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, TypeAlias

from norms_cli.terminal import progress_bar
from norms_dsl import NormError

if TYPE_CHECKING:
    from learners import DeepNormativeAgent, NormativeAgent, Society
    from reasoner.gym.wrapper import Env

Agent: TypeAlias = "NormativeAgent | DeepNormativeAgent | Society"
AgentSettings = dict[str, Any]  # the options of `norm train`, as keywords for an agent's class

_DEEP_SETTINGS = ("risk", "budget", "discount", "device")
SOCIETY_SETTINGS = ("selfish", "fine", "detection")
_DEFAULTS = {"selection": "adaptive", "discount": 0.99}


def trained(
    make_env: "Callable[[], Env]", seed: int, steps: int, settings: AgentSettings, title: str | None
) -> Agent:
    """Make an agent, and train it for this many steps.

    Args:
        make_env: It makes a judged environment.
        seed: The agent's seed.
        steps: How long to train.
        settings: The agent's options. "agent" names its kind, if the user chose one.
        title: The label of a progress bar, or None for no bar.
    """
    import learners

    agent = _new_agent(make_env, seed, settings)
    with progress_bar(title or "", "step", shown=bool(title)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no policy passed")  # the report says both of these
        warnings.filterwarnings("ignore", category=learners.IdleWarning)
        return agent.learn(steps, lambda done, steps: advance(done / steps, done))


def _new_agent(make_env: "Callable[[], Env]", seed: int, settings: AgentSettings) -> Agent:
    """Make the kind of agent that suits the environment, and refuse options for other kinds."""
    import learners
    from learners.tabular.spaces import suits_a_table
    from reasoner.gym.wrapper import has_many_agents

    settings = dict(settings)
    env = make_env()
    society = {name: settings.pop(name) for name in SOCIETY_SETTINGS if name in settings}
    if has_many_agents(env):
        env.close()
        _refuse_others(settings, (), "is for a single agent, and this environment has many")
        return learners.Society(make_env, seed, **society)
    if society:
        raise NormError(f"`--{next(iter(society))}` is for an environment with many agents")
    kind = settings.pop("agent", "tabular" if suits_a_table(env) else "deep")
    if kind == "tabular":
        if settings.pop("device", None):
            raise NormError("`--device` is for the deep agent", "choose it with `--agent deep`")
        return learners.NormativeAgent(env, seed, **settings)
    env.close()
    return learners.DeepNormativeAgent(make_env, seed, **_for_deep(settings))


def loaded(folder: str, env: "Env") -> Agent:
    """Load the agent that is saved in a folder, whichever kind it is."""
    import learners
    from learners.agent_files import CLASSES, reading_agent

    with reading_agent(folder) as (settings, _):
        name = CLASSES[settings["kind"]]
    agent: Agent = getattr(learners, name).load(folder, env)
    return agent


def _for_deep(settings: AgentSettings) -> AgentSettings:
    """Return the settings that the deep agent takes. Raise if the user changed any other."""
    help = "make the observations and actions discrete, or leave the option out"
    _refuse_others(
        settings, _DEEP_SETTINGS, "is for the tabular agent, and this is the deep one", help
    )
    return {name: settings[name] for name in _DEEP_SETTINGS if name in settings}


def _refuse_others(
    settings: AgentSettings, taken: Collection[str], reason: str, help: str | None = None
) -> None:
    """Raise if a setting that is not `taken` has been changed from its default."""
    for name, value in settings.items():
        if name not in taken and value not in (None, _DEFAULTS.get(name, False)):
            option = "--" + name.replace("_", "-").replace("goals", "goal")
            raise NormError(f"`{option}` {reason}", help)
