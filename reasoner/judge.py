"""The judge: facts in, a verdict out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from norms_dsl import Program, load_file, load_sources, load_text
from norms_dsl.source import Source
from reasoner.core.engine import Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame

    from reasoner.argumentation.framework import Framework
    from reasoner.explain.explanation import Explanation

_CACHE_SIZE = 2**16
_CACHE_BYTES = 2**25


class Judge:
    """Decides the status of each norm of a program, in any situation.

    >>> judge = Judge.from_text('''
    ...     input smoking, outdoors
    ...     norm no_smoking: forbid smoking
    ...     norm open_air: permit smoking when outdoors
    ... ''')
    >>> judge({"smoking": True})["no_smoking"].status
    'violated'
    >>> judge({"smoking", "outdoors"})
    Verdict({'no_smoking': 'defeated', 'open_air': 'granted'}, cost=0.0)

    A judge may be shared between threads, and pickles as its source text. It remembers at most
    `cache_size` situations, and as many for each debate; fewer if they would take much memory.
    """

    def __init__(self, program: Program, cache_size: int = _CACHE_SIZE) -> None:
        if not isinstance(program, Program):
            raise TypeError("make a judge with `Judge.from_file(path)` or `Judge.from_text(text)`")
        self.program = program
        self.engine = engine = Engine(program, cache_size)
        self._cache_size = cache_size
        self._read, self._measure = engine.reader.read, engine.measure_atoms
        entry = (
            600 + engine.partition.width + 8 * len(engine.partition.atoms) + 40 * len(program.norms)
        )
        self._decide = lru_cache(min(cache_size, _CACHE_BYTES // entry + 1))(engine.decide)
        self._neutral = engine.override_codes.neutral

    @classmethod
    def from_file(cls, path: StrPath, semantics: str | None = None) -> Self:
        """A judge for this file. `semantics`, grounded or preferred, overrules the file's own."""
        return cls(load_file(path, semantics))

    @classmethod
    def from_text(cls, text: str, semantics: str | None = None) -> Self:
        """A judge for this source text. Its includes are relative to the working directory."""
        return cls(load_text(text, semantics))

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """The verdict on `facts`: a mapping from inputs to values, or the set of the true flags.

        `overrides` maps norms to `"on"`, `"off"` or `"none"`.
        """
        readings = self._read(facts)
        switches = self.engine.override_codes.switches(overrides) if overrides else self._neutral
        state, verdict = self._decide(self._measure(readings), switches)
        return self.engine.grade(state, readings) if verdict is None else verdict

    def explain(self, name: str, facts: Facts, overrides: Overrides | None = None) -> "Explanation":
        """Why a norm has its status, or an argument its label."""
        from reasoner.explain.explanation import explain

        return explain(name, self.engine.trace(facts, overrides))

    def framework(self, facts: Facts, overrides: Overrides | None = None) -> "Framework[str]":
        """The present norms and arguments with their attacks, for any solver to confirm."""
        from reasoner.explain.framework import framework_of

        return framework_of(self.engine.trace(facts, overrides))

    def audit(
        self, frame: "DataFrame", arguments: bool = False, keep: Sequence[str] = ()
    ) -> "DataFrame":
        """Judge every row. The result has the frame's index and the columns of `norm audit -o`.

        `arguments` adds each argument's label; `keep` names columns to copy from the frame.
        """
        from reasoner.audit.run import audit_frame

        return audit_frame(self.engine, frame, arguments, [keep] if isinstance(keep, str) else keep)

    def __reduce__(self) -> tuple[Any, ...]:
        sources = [(source.name, source.text) for source in self.program.sources]
        return _restore, (type(self), sources, self.program.semantics, self._cache_size)

    def __repr__(self) -> str:
        return f"<Judge of {self.program.sources[-1].name}>"


def _restore(
    cls: type[Judge], sources: list[tuple[str, str]], semantics: str, cache_size: int
) -> Judge:
    return cls(load_sources((Source(*source) for source in sources), semantics), cache_size)
