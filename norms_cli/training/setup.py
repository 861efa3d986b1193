"""What an agent is trained in: an environment, its norms and its facts. `run.json` records it."""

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
    from reasoner.gym.wrapper import Env, NormWrapper

FORMAT = 1
FILE = "run.json"

_STEP = ("observation", "action", "next_observation", "info")
_RESET = ("observation", "info")


@dataclass(frozen=True)
class Setup:
    """`norms` and `facts` are relative to the `project` folder. `rules` is the norms' digest."""

    name: str
    norms: str | None = None
    facts: str | None = None
    semantics: str | None = None
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    project: str = "."
    rules: str | None = None
    shield: bool = False
    foresee: str | None = None
    start: str | None = None

    @property
    def scenario(self) -> "Scenario | None":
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
        """A function that makes judged environments, which share their judge.

        In the block, what goes wrong in the user's own code becomes a message.
        """
        from reasoner.gym import NormWrapper, OperatorWrapper, ShieldWrapper

        scenario, folder = self.scenario, Path(self.project).absolute()
        env_id = scenario.env_id if scenario else self.name
        with _reporting_errors(bool(self.imports or self.env_kwargs or not scenario)):
            first = (
                _make_by_id(env_id, **self.env_kwargs) if env_id.startswith("normkit/") else None
            )
            with project_imports(folder) if self.imports else nullcontext():
                facts = find_function(self.facts, folder, _STEP) if self.facts else None
                foresee = find_function(self.foresee, folder, _STEP[:2]) if self.foresee else None
                start = find_function(self.start, folder, _RESET) if self.start else None
                make = _maker(env_id, self.env_kwargs, folder)
                unused = [first := first or make()]
            if _is_judged(first):
                help = "name one that makes it bare; give its rules with `--norms` and `--facts`"
                raise NormError(f"`{env_id}` makes an environment that has a judge already", help)
            norms = self.norms and os.path.normpath(Path(self.project, self.norms))
            if not (norms := norms or getattr(first.unwrapped, "norm_file", None)):
                raise NormError(f"`{env_id}` names no norms", "give a file with `--norms`")
            judge = Judge.from_file(norms, self.semantics)
            if self.rules not in (None, rules_digest(judge)):
                warn("the rules are not those that the agent was trained under")

            def make_env() -> "Env":
                with project_imports(folder) if self.imports and not unused else nullcontext():
                    env = unused.pop() if unused else make()
                env = NormWrapper(env, judge, facts, start)
                if scenario and scenario.operator:
                    env = OperatorWrapper(env, scenario.operator)
                return ShieldWrapper(env, foresee) if self.shield else env

            yield make_env

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with those of a shield, and `start`, only if it has them."""
        unused = [] if self.shield else ["shield", "foresee"]
        if not self.start:
            unused.append("start")
        return {name: value for name, value in asdict(self).items() if name not in unused}

    def save(self, folder: Path, judge: Judge, training: dict[str, Any]) -> None:
        project = Path(
            relative_path(os.path.realpath(self.project), os.path.realpath(folder))
        ).as_posix()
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


def judge_layer(env: "Env") -> "NormWrapper":
    """The `NormWrapper` of an environment that a `Setup` made. Many agents all have the same rules,
    and so that of any one will do.
    """
    from reasoner.gym.wrapper import has_many_agents, judged

    if not has_many_agents(env):
        return judged(env)
    from reasoner.gym.parallel.judging import parallel_judge

    return parallel_judge(env).norms_of(None)


def _is_judged(env: "Env") -> bool:
    from reasoner.gym.wrapper import has_many_agents

    with suppress(NormError):
        if has_many_agents(env):
            from reasoner.gym.parallel.judging import parallel_judge

            return bool(parallel_judge(env))
    return False


def rules_digest(judge: Judge) -> str:
    return digest(judge.program.semantics, *(source.text for source in judge.program.sources))


@cache
def _scenarios() -> "dict[str, Scenario]":
    """Looked up once, before a project's own `envs` can take the place of ours."""
    use_ours("envs")
    from envs.scenarios import SCENARIOS

    return SCENARIOS


def _maker(env_id: str, kwargs: dict[str, Any], folder: Path) -> "Callable[[], Env]":
    """A function that makes the environment, with no judge."""
    return partial(_function_named(env_id, folder) or partial(_make_by_id, env_id), **kwargs)


def _make_by_id(env_id: str, /, **kwargs: Any) -> "Env":
    import gymnasium

    try:
        return gymnasium.make(env_id, **kwargs)
    except gymnasium.error.Error as error:
        own = "for your own, write `module:Name-v0`; or `module:parallel_env` for PettingZoo's"
        help = suggest(env_id, _scenarios()) or own
        raise NormError(f"cannot make `{env_id}`: {reason(error)}", help) from None


def _function_named(name: str, folder: Path) -> "Callable[..., Env] | None":
    """The function that `module:function` or `file.py:function` names, unless that is an id."""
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
    try:
        yield
    except Exception as error:
        if isinstance(error, NormError | BrokenPipeError) or not runs_users_code:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        frame = [one for one in frames if not one.filename.startswith("<")][-1]
        place = f"it was raised at {frame.filename}:{frame.lineno}"
        raise NormError(f"{type(error).__name__}: {error}", place) from error
