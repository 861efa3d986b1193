"""A whole table at once, for a job that no file of inputs describes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import pandas as pd

from reasoner.tables import Chunk, Column, Table, read_chunks
from reasoner.tables.headers import match_columns


def read_whole(table: Table, known: Sequence[str]) -> Chunk:
    """Every column that has a title. The `known` ones go by those names, and show the header."""
    header = [chunk.header for chunk in read_chunks(table, known)][-1]
    titles = ["" if cell is None else str(cell).strip() for cell in header]
    for name, place in match_columns(header, known).items():
        titles[place] = name
    names = list(dict.fromkeys(filter(None, titles)))
    chunks = list(read_chunks(table, names))
    columns = {
        name: Column(pd.concat([c.columns[name].to_series() for c in chunks], ignore_index=True))
        for name in names
    }
    last = chunks[-1]
    lines = last.lines and list(chain.from_iterable(chunk.lines or () for chunk in chunks))
    return replace(last, start=0, size=last.start + last.size, columns=columns, lines=lines)
