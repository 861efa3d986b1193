"""How one experiment is run."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from learners.sweep import sweep
from learners.sweep.folder import Result
from norms_cli.terminal import progress_bar


class Setting(NamedTuple):
    """The experiment of this `name` has so many `runs`, on so many `jobs`.

    Attributes:
        out: The folder for its picture, if one is wanted.
        tables: The folder that has the tables which we cannot ship, if there is one.
    """

    name: str
    runs: int
    jobs: int
    out: Path | None
    tables: Path | None

    @property
    def picture(self) -> Path | None:
        """The path of the experiment's picture, if one is wanted."""
        return self.out and self.out / f"{self.name}.png"

    def sweep(
        self, run: Callable[..., Result], variants: Sequence[Mapping[str, object]]
    ) -> list[list[Result]]:
        """`run(seed=seed, **variant)`, by variant and then by seed, under a progress bar."""
        with progress_bar(self.name, "run") as advance:
            return sweep(
                run,
                variants,
                range(self.runs),
                jobs=self.jobs,
                progress=lambda done, runs: advance(done / runs, done),
            )
