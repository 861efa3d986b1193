"""Reading and writing tables in common file formats, a chunk of rows at a time, on Apache Arrow.

    table          `Table`: a table's path, and the settings for reading it
    folders        lists the files of a table that is a folder or several files
    chunk          `Chunk`: some consecutive rows of a table
    reading        reads any table as chunks, with `delimited`, `json_records`, `workbook` or `xes`
    headers        finds the header row, and the column of each input
    cells          converts a chunk's cells to the numbers that the engine reads
    totals         refuses a spreadsheet's row of totals
    rows           converts one row of a DataFrame to facts
    inference      infers the kind of input that a column holds, where there is no `.norm` file
    runs           sorted temporary files, for rows that do not fit in memory
    writing        writes results as CSV, TSV, JSON Lines, Parquet or xlsx

Importing this package loads neither pyarrow nor pandas.
"""

from reasoner.tables.table import RowProgress, Table, TableLike

__all__ = ["RowProgress", "Table", "TableLike"]
