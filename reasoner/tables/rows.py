"""One row of a DataFrame, where facts are wanted. Other facts load neither pyarrow nor pandas."""

from typing import Any

from norms_dsl import Program
from reasoner.core.inputs.facts import Facts


def row_as_facts(program: Program, given: Any) -> Facts:
    """A DataFrame's row is read as an audit reads it. Other facts stay as they are."""
    if not hasattr(given, "iloc") and not hasattr(given, "_asdict"):
        return given  # type: ignore[no-any-return]
    from reasoner.tables.cells import facts_in_row

    return facts_in_row(given, program.inputs)
