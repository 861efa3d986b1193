"""Reading the facts of several situations, which are given as a NumPy array for each input.

Vector environments give their facts this way. A *reading* is a value in the form that the engine
computes with.

A `float32` stands for its shortest decimal, which is slow to find. An input's *thresholds* are the
written numbers that it is compared with, and their *neighbours* are the `float32` values next to
them. Only for those can the decimal change an *atom*, that is, a comparison.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from norms_dsl import Program
from reasoner.core.inputs.base import TypedInput, python_value
from reasoner.core.inputs.facts import find_input
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.thresholds import float32_neighbours, thresholds
from reasoner.errors import FactError

Array = np.ndarray
Arrays = dict[str, Array]

_EXACT_INTEGERS = 2**53  # a float holds every whole number below this


class ArrayReader:
    """Reads the usual arrays of flags, numbers and choices all at once.

    Attributes:
        inputs: The program's inputs, in the order of the columns that it gives.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self.inputs = list(map(typed, program.inputs.values()))
        self._neighbours = {
            name: float32_neighbours(sizes) for name, sizes in thresholds(program).items()
        }

    def checked(self, facts: object, size: int) -> Arrays:
        """Check the facts of `size` situations, and return a copy with an array for each input.

        A single value stands for all the situations.

        Raises:
            FactError: If the facts are not a mapping, if a name is not an input, or if an array
                has the wrong shape.
        """
        if not isinstance(facts, Mapping):
            found = f"the facts of a batch must be a mapping, not `{type(facts).__name__}`"
            raise FactError(
                found, 'give an array for each input, as in `{"x": observations[:, 0]}`'
            )
        arrays = {}
        for name, values in facts.items():
            if isinstance(values, np.ma.MaskedArray):  # a masked value is unknown
                values = [None if value is np.ma.masked else value for value in values]
            # As objects, the values of a list keep their own types, with a None or a large integer.
            array = np.asarray(values, object if isinstance(values, list | tuple) else None).copy()
            if array.shape == ():
                array = np.broadcast_to(array, size)
            if array.shape != (size,):
                found = f"`{name}` needs {size} values, one for each environment"
                help = "take a column of the observations, as in `observations[:, 0]`"
                raise FactError(f"{found}, but its array has the shape {array.shape}", help)
            arrays[find_input(name, self._program).name] = array
        return arrays

    def columns(self, arrays: Arrays, rows: NDArray[np.intp]) -> list[Array] | None:
        """Return the readings of some rows, in a column for each input.

        A `float32` may be read as a value that differs too little to change any atom.

        Returns:
            The columns; or None if the rows must be read one by one, since an array has an unusual
            type or a value that is refused.
        """
        columns = []
        for input in self.inputs:
            if input.name in arrays:
                column = self._column(input, arrays[input.name][rows])
            elif input.declaration.is_required:
                column = None
            else:
                column = np.full(len(rows), input.unknown if input.optional else 0, input.dtype)
            if column is None:
                return None
            columns.append(column)
        return columns

    def _column(self, input: TypedInput, values: Array) -> Array | None:
        """Convert an input's values to readings; or return None if they must be read one by one."""
        match input.declaration.kind, values.dtype.kind:
            case "flag", "b":
                return values
            case "number", "f" if values.itemsize <= 8:
                if not input.optional and np.isnan(values).any():
                    return None
                return self._widened(input.name, values)
            case "number", "i" | "u":
                numbers = values.astype(np.float64)
                return numbers if np.abs(numbers).max() < _EXACT_INTEGERS else None
            case "choice", "i" | "u" | "U":
                distinct, places = np.unique(values, return_inverse=True)
                try:
                    return np.array(list(map(input.from_python, distinct.tolist())))[places]
                except FactError:
                    return None
        return None

    def _widened(self, name: str, values: Array) -> Array:
        """Convert floats to 64 bits. A narrower float means its shortest decimal form.

        Finding that is slow. So a `float32` input that is only compared with written numbers is
        simply cast, unless some value is right next to one of those.
        """
        if values.dtype == np.float64:
            return values
        neighbours = self._neighbours.get(name) if values.dtype == np.float32 else None
        if neighbours is not None and neighbours.isdisjoint(values.tolist()):
            return values.astype(np.float64)
        return values.astype(str).astype(np.float64)  # NumPy writes the shortest decimal


def row_of(arrays: Arrays, row: int) -> dict[str, object]:
    """Return the facts of the situation in one row of the arrays, as Python values."""
    return {name: python_value(array[row]) for name, array in arrays.items()}
