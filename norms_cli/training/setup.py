"""What an agent is trained in: an environment, its norms and its facts. `run.json` records it.

A *judged* environment is one under a `NormWrapper`, which judges each step against the norms. A
*scenario* is one of normkit's own environments, under a short name such as `taxi-a`.
"""

import json
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from norms_cli.options.sweep import digest
from norms_cli.terminal import warn
from norms_cli.user_imports import find_function, find_module, project_imports, use_ours
from norms_dsl.diagnostics import NormError, reason, suggest
from norms_dsl.text_files import read_text
from reasoner import Judge
from reasoner.io.files import relative_path, write_text

if TYPE_CHECKING:
    from envs.scenarios import Scenario
    from reasoner.gym.wrapper import Env, SingleNormWrapper

FORMAT = 1
FILE = "run.json"

_STEP = ("observation", "action", "next_observation", "info")
_RESET = ("observation", "info")


@dataclass(frozen=True)
class Setup:
    """The recipe for a judged environment, as the command line gives it.

    Attributes:
        name: A scenario, a Gymnasium id, or a `module:function` that makes the environment.
        norms: The `.norm` file, if not the environment's own.
        facts: The `module:function` that gives a step's facts.
        semantics: The semantics, if not the file's own.
        env_kwargs: Keyword arguments for making the environment.
        project: The folder that `norms` and the functions are relative to.
        rules: In a saved setup, the digest of the rules that the agent was trained under.
        shield: Whether to block the actions that could lead to a violation.
        foresee: The `module:function` that predicts an action's facts, for the shield.
        start: The `module:function` that gives a reset's facts.
    """

    name: str
    norms: str | None = None
    facts: str | None = None
    semantics: str | None = None
    env_kwargs: dict[str, object] = field(default_factory=dict)
    project: str = "."
    rules: str | None = None
    shield: bool = False
    foresee: str | None = None
    start: str | None = None

    @property
    def scenario(self) -> "Scenario | None":
        """The scenario that `name` stands for, if it is one."""
        return _scenarios().get(self.name.lower())

    @property
    def has_path(self) -> bool:
        """Whether a report shows the states of the first episode."""
        return bool(self.scenario and self.scenario.has_path)

    @property
    def imports(self) -> list[str]:
        """The user's code that making the environment would run."""
        module = self.name if ":" in self.name else None
        return list(filter(None, [self.facts, self.start, self.foresee, module]))

    @contextmanager
    def make(self) -> Iterator["Env"]:
        """One judged environment, which may be one of PettingZoo's."""
        with self.factory() as make_env, closing(make_env()) as env:
            yield env

    @contextmanager
    def factory(self) -> Iterator[Callable[[], "Env"]]:
        """Yield a function that makes judged environments, which all share one judge.

        One environment is made at once, to find its rules, and the function's first call uses that.
        In the block, an error in the user's own code becomes a `NormError`.
        """
        from reasoner.gym import NormWrapper, OperatorWrapper, ShieldWrapper

        scenario = self.scenario
        folder = Path(self.project).absolute()
        env_id = scenario.env_id if scenario else self.name
        with _reporting_errors(bool(self.imports or self.env_kwargs or not scenario)):
            first = None
            if env_id.startswith("normkit/"):  # before a project's own `envs` can hide ours
                first = _make_by_id(env_id, self.env_kwargs)
            with project_imports(folder) if self.imports else nullcontext():
                facts = find_function(self.facts, folder, _STEP) if self.facts else None
                foresee = find_function(self.foresee, folder, _STEP[:2]) if self.foresee else None
                start = find_function(self.start, folder, _RESET) if self.start else None
                make = _maker(env_id, self.env_kwargs, folder)
                first = first or make()
            unused = [first]
            if _is_judged(first):
                help = "name one that makes it bare; give its rules with `--norms` and `--facts`"
                raise NormError(f"`{env_id}` makes an environment that has a judge already", help)
            if self.norms:
                norms: str | None = os.path.normpath(Path(self.project, self.norms))
            else:
                norms = getattr(first.unwrapped, "norm_file", None)
            if not norms:
                raise NormError(f"`{env_id}` names no norms", "give a file with `--norms`")
            judge = Judge.from_file(norms, self.semantics)
            if self.rules not in (None, rules_digest(judge)):
                warn("the rules are not those that the agent was trained under")

            def make_env() -> "Env":
                if unused:
                    env = unused.pop()
                else:
                    with project_imports(folder) if self.imports else nullcontext():
                        env = make()
                env = NormWrapper(env, judge, facts, start)
                if scenario and scenario.operator:
                    env = OperatorWrapper(env, scenario.operator)
                return ShieldWrapper(env, foresee) if self.shield else env

            yield make_env

    def to_dict(self) -> dict[str, object]:
        """Return the fields as JSON, without `start` and the shield's if they are not in use."""
        unused = [] if self.shield else ["shield", "foresee"]
        if not self.start:
            unused.append("start")
        return {name: value for name, value in asdict(self).items() if name not in unused}

    def save(self, folder: Path, judge: Judge, training: dict[str, object]) -> None:
        """Write `run.json` in `folder`, with the digest of the rules and the `training` options."""
        relative = relative_path(os.path.realpath(self.project), os.path.realpath(folder))
        project = Path(relative).as_posix()
        setup = replace(self, project=project, rules=rules_digest(judge)).to_dict()
        document = {"format": FORMAT, "setup": setup, "training": training}
        write_text(folder / FILE, json.dumps(document, indent=2) + "\n")

    @classmethod
    def is_saved_in(cls, folder: Path) -> bool:
        """Whether the folder is one that `norm train` made."""
        with suppress(NormError):
            return bool(cls.load(folder))
        return False

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the setup from the `run.json` in a folder that `norm train` made."""
        if folder.is_file():
            raise NormError(f"`{folder}` is a file", "give the folder that `norm train --out` made")
        if (folder / "sweep.json").exists():
            raise NormError(f"`{folder}` holds a sweep", "give one of its `seed-N` folders")
        if (folder / "agent.npz").exists() and not (folder / FILE).exists():
            help = "an agent that Python saved is loaded in Python, by its class's `load`"
            raise NormError(f"`{folder}` has no `{FILE}` to name the environment and rules", help)
        text = read_text(folder / FILE, 2**20)
        try:
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise NormError(f"`{folder / FILE}` is in a later format", "upgrade normkit")
            setup = cls(**document["setup"])
            project = relative_path(Path(os.path.realpath(folder), setup.project))
            return replace(setup, name=setup.name.strip(), project=project)
        except NormError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise NormError(f"`{folder / FILE}` is damaged, or is not from `norm train`") from None


def judge_layer(env: "Env") -> "SingleNormWrapper":
    """Return the `NormWrapper` of an environment that a `Setup` made.

    If there are many agents, they all have the same rules, so the wrapper of any one will do.
    """
    from reasoner.gym.wrapper import has_many_agents, judged

    if not has_many_agents(env):
        return judged(env)
    from reasoner.gym.parallel.judging import parallel_judge

    return parallel_judge(env).norms_of(None)


def _is_judged(env: "Env") -> bool:
    """Whether this is an environment of many agents that has a judge already."""
    from reasoner.gym.wrapper import has_many_agents

    with suppress(NormError):
        if has_many_agents(env):
            from reasoner.gym.parallel.judging import parallel_judge

            return bool(parallel_judge(env))
    return False


def rules_digest(judge: Judge) -> str:
    """Return a hash of a judge's rules: their semantics, and the text of each file."""
    return digest(judge.program.semantics, *(source.text for source in judge.program.sources))


@cache
def _scenarios() -> "dict[str, Scenario]":
    """Return the scenarios by name.

    They are cached, since a project's own `envs` package may later take the place of ours.
    """
    use_ours("envs")
    from envs.scenarios import SCENARIOS

    return SCENARIOS


def _maker(env_id: str, kwargs: dict[str, object], folder: Path) -> "Callable[[], Env]":
    """A function that makes the environment, with no judge."""
    if function := _function_named(env_id, folder):
        return partial(function, **kwargs)
    return partial(_make_by_id, env_id, kwargs)


def _make_by_id(env_id: str, kwargs: dict[str, Any]) -> "Env":
    """Call `gymnasium.make`, and turn its errors into a `NormError` with a suggestion."""
    import gymnasium

    try:
        return gymnasium.make(env_id, **kwargs)
    except gymnasium.error.Error as error:
        own = "for your own, write `module:Name-v0`; or `module:parallel_env` for PettingZoo's"
        help = suggest(env_id, _scenarios()) or own
        raise NormError(f"cannot make `{env_id}`: {reason(error)}", help) from None


def _function_named(name: str, folder: Path) -> "Callable[..., Env] | None":
    """Return the function that `module:function` or `file.py:function` names.

    Returns None if the name is a Gymnasium id instead, which may also be written `module:Name`.
    """
    import gymnasium

    where, _, attribute = name.rpartition(":")
    if not where or not attribute.isidentifier():
        return None
    module = find_module(where, folder)
    if any(spec.name == attribute for spec in gymnasium.registry.values()):
        return None
    if not callable(function := getattr(module, attribute, None)):
        raise NormError(f"`{where}` has no function `{attribute}`, and registers no such id")
    return cast("Callable[..., Env]", function)


@contextmanager
def _reporting_errors(runs_users_code: bool) -> Iterator[None]:
    """If the block runs a user's code, turn its errors into a `NormError` that gives the line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, NormError | BrokenPipeError) or not runs_users_code:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        frame = [entry for entry in frames if not entry.filename.startswith("<")][-1]
        place = f"it was raised at {frame.filename}:{frame.lineno}"
        raise NormError(f"{type(error).__name__}: {error}", place) from error
