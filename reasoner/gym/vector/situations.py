"""Telling which of several steps are alike, so that the judge decides each kind only once."""

import math

import numpy as np
from numpy.typing import NDArray

from norms_dsl.syntax.expressions import Name
from reasoner.core.atoms.evaluator import AtomEvaluator
from reasoner.core.inputs.arrays import Array, ArrayReader, Arrays
from reasoner.core.inputs.texts import Vocabulary
from reasoner.core.inputs.thresholds import inputs_read_by_value, present_atoms
from reasoner.judge import Judge

Indices = NDArray[np.intp]

_TRUTH_VALUES = 3  # false, true and unknown


class Situations:
    """Gives steps the same key if they agree on every atom, and on each flag and choice that the
    rules remember.

    Args:
        judge: It has the rules.
        contexts: The number of contexts, such as pasts, that keys must tell apart too.

    Attributes:
        reader: It reads the steps' facts.
        reads_values: Whether the rules also depend on the very value of a number, a time or a text,
            so that steps with the same key may yet differ.
    """

    def __init__(self, judge: Judge, contexts: int) -> None:
        self._arguments, program = (judge, contexts), judge.program
        self.reader = reader = ArrayReader(program)
        atoms = [atom for atom in present_atoms(program) if not isinstance(atom, Name)]
        self._measure = AtomEvaluator(reader.inputs, atoms).on_columns(Vocabulary())
        by_value = inputs_read_by_value(program)
        self.reads_values = any(program.inputs[x].kind not in ("flag", "choice") for x in by_value)

        self._radices, self._key_columns = [_TRUTH_VALUES] * len(atoms), list[int]()
        for place, input in enumerate(program.inputs.values()):
            if input.kind == "flag" or (input.kind == "choice" and input.name in by_value):
                self._radices.append(len(input.choices) + 1 if input.choices else _TRUTH_VALUES)
                self._key_columns.append(place)
        # Python's own integers have no limit, and are only slower.
        self.key_type = np.int64 if contexts * math.prod(self._radices) < 2**63 else object

    def __reduce__(self) -> tuple[object, ...]:
        return Situations, self._arguments

    def keys(self, facts: Arrays, rows: Indices, contexts: NDArray[np.int64]) -> Array | None:
        """A whole number for each of these rows in its context; or None if they cannot be read."""
        if (columns := self.reader.columns(facts, rows)) is None:
            return None
        digits = [*self._measure(columns), *(columns[place] for place in self._key_columns)]
        keys = contexts.astype(self.key_type)
        for radix, digit in zip(self._radices, digits, strict=True):
            keys *= radix
            keys += np.asarray(digit, self.key_type) if self.key_type is object else digit
        return keys


class KeyTable:
    """A number for each key that has been added, which can be looked up for many keys at once."""

    def __init__(self, key_type: type) -> None:
        # Sorted, and never empty: no real key is negative.
        self._keys: Array = np.array([-1], key_type)
        self._numbers = np.array([-1], np.intp)

    def get(self, keys: Array) -> Indices:
        """Each key's number, or -1 if it has none."""
        places = self._keys.searchsorted(keys, side="right") - 1
        return np.where(self._keys[places] == keys, self._numbers[places], -1)

    def add(self, keys: Array, numbers: Indices) -> None:
        """Add some new keys, which are distinct and in rising order."""
        places = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, places, keys)
        self._numbers = np.insert(self._numbers, places, numbers)
