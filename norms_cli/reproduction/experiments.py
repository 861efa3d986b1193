"""The experiments that can be rerun. Their modules are imported only when they run."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from norms_cli.reproduction.comparing import Results
    from norms_cli.reproduction.setting import Setting


class Experiment(NamedTuple):
    """One of a paper's experiments.

    Attributes:
        module: The module here that has a function of the experiment's name.
        source: The paper, and the place in it.
        about: What it tests.
        runs: Its number of seeds.
        quick_runs: The same, under `--quick`.
    """

    module: str
    source: str
    about: str
    runs: int
    quick_runs: int


EXPERIMENTS = {
    "selection": Experiment("pinocchio", "Thesis, Tables 3.2 and 3.3", "Lex and DLex", 1, 1),
    "taxi": Experiment("pinocchio", "Thesis, section 3.3", "π-NoCCHIO in Taxi-A to D", 10, 3),
    "accuracy": Experiment("aria", "Thesis, Table 4.4", "ARIA on six tables", 10, 3),
    "avoidance": Experiment("pinocchio", "Thesis, Table 5.2", "Norm avoidance", 10, 3),
    "inter-edges": Experiment("emergence", "Emergence, section 5.2", "Edges across", 100, 20),
    "intra-edges": Experiment("emergence", "Emergence, section 5.3", "Edges inside", 100, 20),
    "overlap": Experiment("emergence", "Emergence, section 5.4", "Types that overlap", 100, 20),
    "conformity": Experiment("emergence", "Emergence, section 5.5", "Conformity by state", 100, 20),
    "five-partitions": Experiment("emergence", "Emergence, section 5.6", "Five groups", 100, 10),
    "thermostat": Experiment(
        "thermostat", "Rulebooks, section 3", "Deferring when unsure", 200, 20
    ),
}


def rerun(name: str, setting: "Setting") -> "Results":
    """Run one experiment."""
    module = import_module(f"norms_cli.reproduction.{EXPERIMENTS[name].module}")
    results: Results = getattr(module, name.replace("-", "_"))(setting)
    return results
