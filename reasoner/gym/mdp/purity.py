"""Testing whether a user's function is pure: whether it depends on nothing but its arguments.

No test can prove that, so a certificate that rests on such a function says what was tested.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Call(NamedTuple):
    """The `arguments` of a call that has been made, and its `result`."""

    arguments: tuple[object, ...]
    result: Any


def repeats_itself(function: Callable[..., object], calls: Sequence[Call]) -> bool:
    """Make the `calls` again in a shuffled order, and return whether all give the same results."""
    shuffled = (calls[place] for place in np.random.default_rng(0).permutation(len(calls)))
    return all(function(*call.arguments) == call.result for call in shuffled)
