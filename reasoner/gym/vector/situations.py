"""Telling which of several steps are alike, so that the judge decides each kind only once.

An *atom* is a comparison in the rules, such as `speed > 50`. A *flag* is a true-or-false input, and
a *choice* is an input with a fixed set of values.
"""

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
    """Gives each step a whole-number key, which is the same for steps that are alike.

    Steps are alike if they agree on every atom, every flag, and each choice whose value the rules
    read. The key has a digit for each of those, in a mixed radix.

    Args:
        judge: The judge, for its rules.
        contexts: The number of contexts, such as pasts, that keys must tell apart too.

    Attributes:
        reader: The reader of the steps' facts.
        reads_values: Whether the rules also depend on the exact value of a number, a time or a
            text, so that steps with the same key may still differ.
        key_type: The dtype of the keys.
    """

    def __init__(self, judge: Judge, contexts: int) -> None:
        self._arguments = judge, contexts  # for pickling
        program = judge.program
        self.reader = reader = ArrayReader(program)
        atoms = [atom for atom in present_atoms(program) if not isinstance(atom, Name)]
        self._evaluate_atoms = AtomEvaluator(reader.inputs, atoms).on_columns(Vocabulary())
        by_value = inputs_read_by_value(program)
        self.reads_values = any(
            program.inputs[name].kind not in ("flag", "choice") for name in by_value
        )

        self._radices = [_TRUTH_VALUES] * len(atoms)
        self._key_columns: list[int] = []  # the inputs that are digits of the key
        for index, input in enumerate(program.inputs.values()):
            if input.kind == "flag" or (input.kind == "choice" and input.name in by_value):
                self._radices.append(len(input.choices) + 1 if input.choices else _TRUTH_VALUES)
                self._key_columns.append(index)
        # Python's own integers have no limit, and are only slower.
        self.key_type = np.int64 if contexts * math.prod(self._radices) < 2**63 else object

    def __reduce__(self) -> tuple[object, ...]:
        return Situations, self._arguments

    def keys(self, facts: Arrays, rows: Indices, contexts: NDArray[np.int64]) -> Array | None:
        """Return the key of each of these rows of `facts`, or None if they cannot be read in bulk.

        Each row's entry in `contexts` is the leading digit of its key.
        """
        columns = self.reader.columns(facts, rows)
        if columns is None:
            return None
        digits = [*self._evaluate_atoms(columns), *(columns[index] for index in self._key_columns)]
        keys = contexts.astype(self.key_type)
        for radix, digit in zip(self._radices, digits, strict=True):
            keys *= radix
            keys += np.asarray(digit, self.key_type) if self.key_type is object else digit
        return keys


class KeyTable:
    """A mapping from keys to numbers, in sorted arrays so that many can be looked up at once."""

    def __init__(self, key_type: type) -> None:
        # Sorted, and never empty: no real key is negative.
        self._keys: Array = np.array([-1], key_type)
        self._numbers = np.array([-1], np.intp)

    def get(self, keys: Array) -> Indices:
        """Each key's number, or -1 if it has none."""
        positions = self._keys.searchsorted(keys, side="right") - 1
        return np.where(self._keys[positions] == keys, self._numbers[positions], -1)

    def add(self, keys: Array, numbers: Indices) -> None:
        """Add some new keys, which are distinct and in rising order."""
        positions = self._keys.searchsorted(keys)
        self._keys = np.insert(self._keys, positions, keys)
        self._numbers = np.insert(self._numbers, positions, numbers)
