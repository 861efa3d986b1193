"""Lets a row of a DataFrame be given wherever facts are wanted.

Facts of any other type pass through without loading pyarrow or pandas.
"""

from typing import Any

from norms_dsl import Program
from reasoner.core.inputs.facts import Facts


def row_as_facts(program: Program, given: Any) -> Facts:
    """Convert a Series, a named tuple or a one-row DataFrame to facts, as an audit would read it.

    Anything else is taken to be facts already, and is returned unchanged.
    """
    if not hasattr(given, "iloc") and not hasattr(given, "_asdict"):
        return given  # type: ignore[no-any-return]
    from reasoner.tables.cells import facts_in_row

    return facts_in_row(given, program.inputs)
