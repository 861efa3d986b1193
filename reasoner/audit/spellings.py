"""Warnings about a table's text: spellings that were merged, and texts that it never has."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from norms_dsl import Program
from norms_dsl.circuit import Atom, circuit_of
from norms_dsl.diagnostics import suggest
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show_text
from reasoner.core.batch import Readings
from reasoner.core.inputs.texts import folded
from reasoner.history.settings import LogSettings

_MOST_CANDIDATES = 2000  # of each input's spellings, among which the nearest is sought


class Spellings:
    """Watches the readings of one table, which is audited under these `settings`."""

    def __init__(self, program: Program, settings: LogSettings) -> None:
        circuit, self._inputs = circuit_of(program), program.inputs
        self._unseen = defaultdict[str, dict[str | None, str]](dict)
        for test in (one.expr for one in circuit.vertices if isinstance(one, Atom)):
            if isinstance(test, e.TextTest) and (name := _text_input(test.operands[0], program)):
                quoted = (
                    one.text
                    for one in map(e.without_lets, test.operands)
                    if isinstance(one, e.Text)
                )
                self._unseen[name].update((self._key(name, text), text) for text in quoted)
        keys = [term.per for term in circuit.terms.values() if not isinstance(term.per, int | None)]
        keys += (e.Name(program.inputs[name].span, name) for name in program.timeline.case)
        names = (_text_input(key, program) for key in keys if settings.groups == "strict")
        self._groups = {name for name in names if name and program.inputs[name].kind == "text"}
        self._candidates = defaultdict[str, dict[str, None]](dict)
        self._firsts: dict[
            str, np.ndarray
        ] = {}  # by input, the first code seen for each folded one
        self._merged: dict[str, tuple[str | None, str | None]] = {}

    def _key(self, name: str, text: str) -> str | None:
        """A text as the input of this name compares it."""
        return text if self._inputs[name].kind == "id" else folded(text)

    def add(self, readings: Readings) -> None:
        for input, column in zip(readings.inputs, readings.columns, strict=False):
            name = input.name
            if self._unseen.get(name):
                codes = np.flatnonzero(np.bincount(column)).tolist()
                texts = list(filter(None, map(readings.texts.spellings.__getitem__, codes)))
                room = _MOST_CANDIDATES - len(self._candidates[name])
                self._candidates[name].update(dict.fromkeys(islice(texts, max(room, 0))))
                for text in texts:
                    self._unseen[name].pop(self._key(name, text), None)
            if name in self._groups and name not in self._merged and readings.texts.has_variants:
                self._look_for_merges(name, column, readings)

    def _look_for_merges(self, name: str, codes: np.ndarray, readings: Readings) -> None:
        spellings, keys = readings.texts.spellings, readings.texts.fold(codes)
        firsts = self._firsts.get(name, np.zeros(0, codes.dtype))
        firsts = self._firsts[name] = np.pad(firsts, (0, len(spellings) - len(firsts)))
        is_new = firsts[keys] == 0
        firsts[keys[is_new][::-1]] = codes[is_new][::-1]
        if (differs := firsts[keys] != codes).any():
            row = differs.argmax()
            self._merged[name] = spellings[firsts[keys[row]]], spellings[codes[row]]

    def warnings(self) -> Iterator[str]:
        for name, (one, other) in self._merged.items():
            yield f"`{one}` and `{other}` count as one `{name}`; `--exact-groups` keeps them apart"
        for name, unseen in self._unseen.items():
            for text in unseen.values() if self._candidates[name] else ():
                nearest = suggest(text, self._candidates[name], likeness=0)
                nearest = str(nearest).removeprefix("did you mean ").removesuffix("?")
                yield f"`{name}` is never {show_text(text)} in this table; the nearest is {nearest}"


def _text_input(expr: e.Expr, program: Program) -> str | None:
    """The text input whose values an expression has, at this step or an earlier one."""
    while isinstance(expr := e.without_lets(expr), e.Recalled) and expr.term:
        expr = expr.term.operand
    is_text = (
        isinstance(expr, e.Name)
        and getattr(program.inputs.get(expr.text), "kind", "") in e.TEXT_KINDS
    )
    return expr.text if isinstance(expr, e.Name) and is_text else None
