"""Warnings about a table's texts that may be mistakes of spelling.

They are about a text that the rules quote and the table never has; two spellings that count as one
case or key; texts that look alike and do not count as one; and dates whose order rests on one cell.

A reading of a text is its *code* in a vocabulary. Spellings that differ only in letter case or
outer spaces have the same *folded* code. Code 0 is the unknown text.
"""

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
        unseen: By input, the texts that the rules quote and that no row has had. Each is stored
            under the form in which it is compared.
        candidates: By input, some texts that rows have had, among which to suggest the nearest.
        merged: By input that names a case or a key, two spellings that count as one.
        remarks: The other warnings, in order.
    """

    unseen: dict[str, dict[str | None, str]]
    candidates: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    merged: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)

    def merge(self, other: "Sightings") -> None:
        """Add the sightings in other rows of the same table."""
        for name, texts in self.unseen.items():
            still_unseen = other.unseen[name]
            self.unseen[name] = {form: text for form, text in texts.items() if form in still_unseen}
            self.add_candidates(name, other.candidates[name])
        self.merged = other.merged | self.merged
        self.remarks |= other.remarks

    def add_candidates(self, name: str, texts: Iterable[str]) -> None:
        """Record texts that an input has had, until there are `_MOST_CANDIDATES`."""
        room = _MOST_CANDIDATES - len(self.candidates[name])
        self.candidates[name].update(dict.fromkeys(islice(texts, max(room, 0))))


class SpellingCheck:
    """Watches the readings of one table, a chunk at a time.

    Attributes:
        sightings: What it has seen so far.
    """

    def __init__(self, program: Program, settings: LogSettings) -> None:
        self.sightings = Sightings(quoted_texts(program))
        self._program = program
        self._look_alikes = LookAlikes(program)
        self._seen_codes = defaultdict[str, set[int]](set)  # by input
        self._grouping_inputs = _grouping_inputs(program) if settings.groups == "strict" else set()
        self._first_codes: dict[str, np.ndarray] = {}  # by input and by folded code
        self._date_remarks: dict[str, str] = {}  # by input

    def add(self, readings: Readings) -> None:
        """Look through the readings of the next chunk."""
        for input, column in zip(readings.inputs, readings.columns, strict=False):
            name = input.name
            if isinstance(input, TimeInput):
                self._note_order_of_dates(input)
            if name in self.sightings.unseen:
                codes = set(np.flatnonzero(np.bincount(column)).tolist())
                new_codes = codes - self._seen_codes[name]
                self._seen_codes[name] |= new_codes
                spellings = map(readings.texts.spellings.__getitem__, sorted(new_codes))
                self._add_texts(name, list(filter(None, spellings)))
            may_merge = name in self._grouping_inputs and readings.texts.has_variants
            if may_merge and name not in self.sightings.merged:
                self._look_for_merges(name, column, readings)

    def _add_texts(self, name: str, texts: list[str]) -> None:
        """Record new texts of an input, and warn of any that only looks like a quoted one."""
        self.sightings.add_candidates(name, texts)
        unseen = self.sightings.unseen[name]
        for text in texts:
            unseen.pop(comparable(self._program, name, text), None)
            if name in self._look_alikes.names:
                warning = self._look_alikes.warning(name, text)
                if warning:
                    self.sightings.remarks[warning] = None

    def _note_order_of_dates(self, input: TimeInput) -> None:
        """Warn while only one cell shows whether a column has the day or the month first."""
        if input.name in self._date_remarks:
            del self.sightings.remarks[self._date_remarks.pop(input.name)]
        if input.showing_order == 1 and input.has_unordered:
            first = "day" if input.day_first else "month"
            remark = (
                f"only one cell shows that `{input.name}` has the {first} first; "
                f"if that is so, give `--dates {first}-first`"
            )
            self._date_remarks[input.name] = remark
            self.sightings.remarks[remark] = None

    def _look_for_merges(self, name: str, codes: np.ndarray, readings: Readings) -> None:
        """Record the first text of an input that is spelt unlike an earlier one that it equals."""
        spellings = readings.texts.spellings
        folded = readings.texts.fold(codes)
        first_codes = self._first_codes.get(name, np.zeros(0, codes.dtype))
        first_codes = np.pad(first_codes, (0, len(spellings) - len(first_codes)))
        self._first_codes[name] = first_codes
        is_new = first_codes[folded] == 0
        first_codes[folded[is_new][::-1]] = codes[is_new][::-1]  # reversed, so that the first wins
        differs = first_codes[folded] != codes
        if differs.any():
            row = differs.argmax()
            self.sightings.merged[name] = spellings[first_codes[folded[row]]], spellings[codes[row]]


def _grouping_inputs(program: Program) -> set[str]:
    """Return the inputs of the kind `text` that identify a case, or are the key of a match."""
    circuit = circuit_of(program)
    keys = [key for term in circuit.terms.values() for key in term.match.key_values]
    keys += (key for duties in circuit.deadlines.values() for key in duties.key_values)
    keys += (e.Name(program.inputs[name].span, name) for name in program.timeline.case)
    names = (text_input(key, program) for key in keys)
    return {name for name in names if name and program.inputs[name].kind == "text"}


def warnings_about(sightings: Sightings) -> Iterator[str]:
    """Yield the warnings about a whole table's texts."""
    for name, (first, second) in sightings.merged.items():
        yield f"`{first}` and `{second}` count as one `{name}`; `--exact-groups` keeps them apart"
    yield from sightings.remarks
    for name, unseen in sightings.unseen.items():
        candidates = sightings.candidates[name]
        if not candidates:
            continue
        for text in unseen.values():
            suggestion = str(suggest(text, candidates, likeness=0))
            nearest = suggestion.removeprefix("did you mean ").removesuffix("?")
            yield f"`{name}` is never {show_text(text)} in this table; the nearest is {nearest}"
