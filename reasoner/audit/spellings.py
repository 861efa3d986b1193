"""Warnings about a table's text: spellings that were merged or told apart, and missing texts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from norms_dsl import Program
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import suggest
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show_text
from reasoner.core.batch import Readings
from reasoner.core.inputs.times import TimeInput
from reasoner.core.quoted_texts import LookAlikes, comparable, quoted_texts, text_input
from reasoner.history.settings import LogSettings

_MOST_CANDIDATES = 2000  # of each input's spellings, among which the nearest is sought


@dataclass
class Sightings:
    """What some rows have shown of a table's texts.

    Attributes:
        unseen: By input, the texts that the rules quote and that have not come.
        candidates: By input, some that have.
        merged: By input that names a case or a key, two spellings that count as one.
        remarks: The other warnings.
    """

    unseen: dict[str, dict[str | None, str]]
    candidates: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    merged: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)

    def merge(self, other: "Sightings") -> None:
        """Take in those of other rows."""
        for name, texts in self.unseen.items():
            self.unseen[name] = {x: text for x, text in texts.items() if x in other.unseen[name]}
            self.add_candidates(name, other.candidates[name])
        self.merged = other.merged | self.merged
        self.remarks |= other.remarks

    def add_candidates(self, name: str, texts: Iterable[str]) -> None:
        room = _MOST_CANDIDATES - len(self.candidates[name])
        self.candidates[name].update(dict.fromkeys(islice(texts, max(room, 0))))


class Spellings:
    """Watches the readings of one table, which is audited under these `settings`."""

    def __init__(self, program: Program, settings: LogSettings) -> None:
        circuit, self._program = circuit_of(program), program
        self.sightings, self._look_alikes = Sightings(quoted_texts(program)), LookAlikes(program)
        self._unseen, self._merged = self.sightings.unseen, self.sightings.merged
        self._seen = defaultdict[str, set[int]](set)
        keys = [key for term in circuit.terms.values() for key in term.match.key_values]
        keys += (key for duties in circuit.deadlines.values() for key in duties.key_values)
        keys += (e.Name(program.inputs[name].span, name) for name in program.timeline.case)
        names = (text_input(key, program) for key in keys if settings.groups == "strict")
        self._groups = {name for name in names if name and program.inputs[name].kind == "text"}
        # By input, the first code seen for each folded one.
        self._firsts: dict[str, np.ndarray] = {}
        self._lone_dates: dict[str, str] = {}

    def add(self, readings: Readings) -> None:
        for input, column in zip(readings.inputs, readings.columns, strict=False):
            name = input.name
            if isinstance(input, TimeInput):
                self._note_order_of_dates(input)
            if name in self._unseen:
                codes = set(np.flatnonzero(np.bincount(column)).tolist()) - self._seen[name]
                self._seen[name] |= codes
                spellings = map(readings.texts.spellings.__getitem__, sorted(codes))
                self._add_texts(name, list(filter(None, spellings)))
            if name in self._groups and name not in self._merged and readings.texts.has_variants:
                self._look_for_merges(name, column, readings)

    def _add_texts(self, name: str, texts: list[str]) -> None:
        self.sightings.add_candidates(name, texts)
        for text in texts:
            self._unseen[name].pop(comparable(self._program, name, text), None)
            if name in self._look_alikes.names and (told := self._look_alikes.warning(name, text)):
                self.sightings.remarks[told] = None

    def _note_order_of_dates(self, input: TimeInput) -> None:
        """A later cell may show it again, which takes the remark back."""
        if input.name in self._lone_dates:
            del self.sightings.remarks[self._lone_dates.pop(input.name)]
        if input.showing_order == 1 and input.has_unordered:
            first = "day" if input.day_first else "month"
            remark = self._lone_dates[input.name] = (
                f"only one cell shows that `{input.name}` has the {first} first; "
                f"if that is so, give `--dates {first}-first`"
            )
            self.sightings.remarks[remark] = None

    def _look_for_merges(self, name: str, codes: np.ndarray, readings: Readings) -> None:
        spellings, keys = readings.texts.spellings, readings.texts.fold(codes)
        firsts = self._firsts.get(name, np.zeros(0, codes.dtype))
        firsts = self._firsts[name] = np.pad(firsts, (0, len(spellings) - len(firsts)))
        is_new = firsts[keys] == 0
        firsts[keys[is_new][::-1]] = codes[is_new][::-1]
        if (differs := firsts[keys] != codes).any():
            row = differs.argmax()
            self._merged[name] = spellings[firsts[keys[row]]], spellings[codes[row]]


def warnings_about(sightings: Sightings) -> Iterator[str]:
    """The warnings about a whole table's texts."""
    for name, (one, other) in sightings.merged.items():
        yield f"`{one}` and `{other}` count as one `{name}`; `--exact-groups` keeps them apart"
    yield from sightings.remarks
    for name, unseen in sightings.unseen.items():
        for text in unseen.values() if sightings.candidates[name] else ():
            nearest = suggest(text, sightings.candidates[name], likeness=0)
            nearest = str(nearest).removeprefix("did you mean ").removesuffix("?")
            yield f"`{name}` is never {show_text(text)} in this table; the nearest is {nearest}"
