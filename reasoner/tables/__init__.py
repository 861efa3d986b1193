"""Tables as people save them, read and written a chunk at a time on Apache Arrow.

    table, chunk    where a table is and how to read it; some of its rows
    reading         any table, to chunks, by `delimited`, `json_records`, `workbook` or `xes`
    headers         which row is the header, and which column is which input
    cells, totals   a chunk's cells, to readings for the engine; the refusal of a row of totals
    rows            one row of a DataFrame, to facts
    inference       the input that a column calls for, where no `.norm` file says
    writing         results, to any of the formats

Importing this package loads neither pyarrow nor pandas.
"""

from reasoner.tables.table import RowProgress, Table, TableLike

__all__ = ["RowProgress", "Table", "TableLike"]
