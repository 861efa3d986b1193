"""The operations by which a step's history is worked out.

Each reads and sets numbered variables, which hold one value in a monitor and a column in a log. A
field called *code* is a Python expression over those for one step, which chooses by
`where`, and has no chains of comparisons. `step` numbers the case's steps from 0, and `clock` is in
microseconds. A condition is a byte, as in `core/encodings/block.lp`.
"""

from typing import NamedTuple

from norms_dsl.syntax.statements import Deadline
from reasoner.core.atoms.evaluator import AtomEvaluator
from reasoner.core.atoms.values import ExactValue

LONGEST = 2**61  # microseconds; longer spans are cut to this, so that a sum of two fits in 64 bits


class Assign(NamedTuple):
    target: str
    code: str


class Measure(NamedTuple):
    """Atoms, from the readings in `sources`."""

    targets: list[str]
    evaluator: AtomEvaluator
    sources: list[str]


class Compute(NamedTuple):
    """A number, time or duration, exactly."""

    target: str
    value: ExactValue
    sources: list[str]


class Solve(NamedTuple):
    """The engine's bytes for some `vertices`, given a variable or a `fixed` value for their
    atoms.
    """

    targets: list[str]
    vertices: list[int]
    atoms: dict[int, str]
    fixed: dict[int, int]


class Group(NamedTuple):
    """The steps of a case that have the same `key`. Those at which it `is_unknown` are one more.

    `keys` is the number of keys that there can be, if that is finite. A group can be forgotten once
    it has had no step for `most` microseconds.
    """

    key: str
    is_unknown: str
    keys: int | None
    most: int | None
    term: str


class Window(NamedTuple):
    """The steps of a `group`, from the last at which `since` held, aged from `least` to `most`."""

    group: Group | None = None
    since: str | None = None
    least: int = 0
    most: int | None = None
    in_steps: bool = True


class Previous(NamedTuple):
    """The `source` at the case's previous step, or else the code `default`.

    It is a whole number under `values`, unless that is None. `term` is for messages.
    """

    target: str
    source: str
    default: str
    values: int | None
    term: str


class Latest(NamedTuple):
    """Whether a step of the window is `found` at which `flag` held.

    If there is a `source`, `target` is that at the latest such step, as for `Previous`.
    """

    found: str
    flag: str
    window: Window
    term: str
    target: str | None = None
    source: str = "0"
    default: str = "0"
    values: int | None = 1


class Total(NamedTuple):
    """The exact sum of the finite `source` over the window.

    For a count, that is a flag. A total of `cap` or more has the same effect, whatever it is.
    """

    target: str
    source: str
    window: Window
    term: str
    is_count: bool
    cap: int | None = None


class Owe(NamedTuple):
    """The duties of a `norm` with a `deadline`.

    One opens where `opens` holds, with a `length` in microseconds if it is on the clock; `zone` and
    `is_in_days` are for `due_after`. `label` is the byte that its debate gives the norm, as if it
    were present, and `stays` says that an open duty would not end. `before` is a deadline's
    condition.

    A repair has a `primary` norm. If it `opens_between` steps, it is when a duty of that falls due.

    It sets `owed`, `overdue` and, for a deadline in steps, `last_chance`. See `circuit.Duties`.
    """

    norm: str
    deadline: Deadline
    opens: str
    length: str
    zone: str | None
    is_in_days: bool
    label: str
    stays: str
    before: str | None
    primary: str | None
    opens_between: bool
    opens_first: bool
    owed: str
    overdue: str
    last_chance: str | None


Remembering = Previous | Latest | Total | Owe
Instruction = Assign | Measure | Compute | Solve | Remembering
