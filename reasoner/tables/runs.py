"""Temporary files of rows in Arrow's format, for tables that do not fit in memory.

A *run* is one file, whose rows are sorted by an integer, their *key*. So the rows in a *span*, or
range of keys, can be taken from many runs without reading the others. This is how a large table is
sorted, or split into shards.

A `Column` holds its `cells` as an Arrow array, or as a list if Arrow cannot hold them as they are.
"""

import os
import pickle
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import NormError, reason
from reasoner.core.inputs.column import Column
from reasoner.io.arrow import from_numpy, to_numpy
from reasoner.io.files import StrPath, require_path

Keys = NDArray[np.int64]
Columns = dict[str, Column]

_PICKLED = {b"cells": b"pickled"}  # marks a column whose cells are of several types


class Scratch:
    """A temporary folder within `parent`, or else within the system's folder for temporary files.

    It is created when its `path` is first asked for. It is removed by `close`, or when this object
    is collected.
    """

    def __init__(self, parent: StrPath | None = None) -> None:
        if parent is not None:
            require_path("scratch", parent)
        self._parent = parent and os.path.abspath(parent)

    @cached_property
    def _folder(self) -> "TemporaryDirectory[str]":
        with explaining_errors(self._parent):
            return TemporaryDirectory(
                prefix="normkit-", dir=self._parent, ignore_cleanup_errors=True
            )

    @property
    def path(self) -> str:
        """The folder's path. Asking for it creates the folder."""
        return self._folder.name

    def close(self) -> None:
        """Remove the folder with its contents, if it was ever created."""
        if "_folder" in vars(self):
            self._folder.cleanup()

    __del__ = close


class Run(NamedTuple):
    """A run's path, and its lowest and highest key. If it is empty, `highest` is below `lowest`."""

    path: str
    lowest: int
    highest: int


def write_run(
    folder: str, keys: Keys, columns: Mapping[str, Column], repetitive: Collection[str] = ()
) -> Run:
    """Sort some rows by their keys, and write them as a new run. Equal keys keep their order.

    Args:
        folder: Where to put the file.
        keys: The key of each row.
        columns: The rows' cells.
        repetitive: The columns that have only a few distinct texts, to be dictionary-encoded.
    """
    fields = [pa.field("key", pa.int64())]
    arrays = [from_numpy(keys)]
    for name, column in columns.items():
        if isinstance(column.cells, list):
            array = pa.array(list(map(pickle.dumps, column.cells)), pa.large_binary())
            metadata = _PICKLED
        else:
            array = column.cells
            metadata = None
        if name in repetitive:
            array = array.dictionary_encode()
        arrays.append(array)
        fields.append(pa.field(name, array.type, metadata=metadata))
    batch = pa.record_batch(arrays, schema=pa.schema(fields))
    order = _sorting_order(keys)
    if order is not None:
        batch = batch.take(from_numpy(order))
    path = new_file(folder)
    with explaining_errors(folder), pa.ipc.new_file(path, batch.schema) as writer:
        writer.write_batch(batch)
    return Run(path, lowest=int(keys.min(initial=2**62)), highest=int(keys.max(initial=-1)))


def new_file(folder: str) -> str:
    """Return a random path in a folder, so that even a task that runs twice writes two files."""
    return os.path.join(folder, os.urandom(12).hex())


def read_run(run: Run, spans: Iterable[range] | None = None) -> tuple[Keys, Columns]:
    """Return the keys and the columns of a run: all its rows, or those with keys in some spans."""
    with explaining_errors(os.path.dirname(run.path)), pa.memory_map(run.path) as file:
        batch = pa.ipc.open_file(file).get_batch(0)
    if spans is not None:
        keys = to_numpy(batch[0])
        bounds = (np.searchsorted(keys, [span.start, span.stop]) for span in spans)
        slices = [batch.slice(start, stop - start) for start, stop in bounds]
        arrays = zip(*(rows.columns for rows in slices), strict=True)
        # Copy the rows. Slices would keep the file mapped, and a caller may read many runs.
        batch = pa.record_batch(list(map(pa.concat_arrays, arrays)), schema=batch.schema)
    columns = {}
    for field, array in zip(list(batch.schema)[1:], batch.columns[1:], strict=True):
        if field.metadata == _PICKLED:
            columns[field.name] = Column(list(map(pickle.loads, array.to_pylist())))
        else:
            columns[field.name] = Column.of(array)
    return to_numpy(batch[0]), columns


def overlapping(runs: Iterable[Run], span: range) -> list[Run]:
    """Return the runs whose range of keys overlaps a span."""
    return [run for run in runs if run.lowest < span.stop and run.highest >= span.start]


def merge_runs(runs: Sequence[Run], span: range) -> Columns:
    """Return the rows with keys in a span, sorted by key, from runs that have the same columns."""
    keys, pieces = zip(*(read_run(run, [span]) for run in runs), strict=True)
    columns = {name: Column.joined([piece[name] for piece in pieces]) for name in pieces[0]}
    order = _sorting_order(np.concatenate(keys))
    return columns if order is None else {name: cells[order] for name, cells in columns.items()}


def _sorting_order(keys: Keys) -> NDArray[np.intp] | None:
    """Return the indices that sort some keys stably, or None if they are sorted already."""
    if (keys[1:] >= keys[:-1]).all():
        return None
    keys = keys - keys.min()
    narrow = keys.astype(np.uint16) if keys.max() < 2**16 else keys  # which NumPy sorts by radix
    return np.argsort(narrow, kind="stable")


@contextmanager
def explaining_errors(path: StrPath | None) -> Iterator[None]:
    """Report an `OSError` in the block as a failure to use a temporary file in this folder."""
    try:
        yield
    except OSError as error:
        raise NormError(
            f"cannot use a temporary file in `{path or gettempdir()}`: {reason(error)}",
            "a long log is sorted on disk; `--scratch` or TMPDIR names another folder, which the "
            "workers of a cluster must share",
        ) from None
