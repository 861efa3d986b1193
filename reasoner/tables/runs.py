"""Rows on disk, in Arrow's format, for what would not fit in memory.

A *run* is one file, whose rows are sorted by a whole number, their *key*. So the rows with some
range of keys can be taken from many runs without reading the others. That sorts or splits a table.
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
from reasoner.io.files import StrPath

Keys = NDArray[np.int64]
Columns = dict[str, Column]

_PICKLED = {b"cells": b"pickled"}  # marks a column whose cells are of several types


class Scratch:
    """A private folder within `parent`, or else within the system's folder for temporary files.

    It is made when its `path` is first asked for, and removed by `close` or with this object.
    """

    def __init__(self, parent: StrPath | None = None) -> None:
        self._parent = parent and os.path.abspath(parent)

    @cached_property
    def _folder(self) -> "TemporaryDirectory[str]":
        with explaining_errors(self._parent):
            return TemporaryDirectory(None, "normkit-", self._parent, ignore_cleanup_errors=True)

    @property
    def path(self) -> str:
        return self._folder.name

    def close(self) -> None:
        if "_folder" in vars(self):
            self._folder.cleanup()

    __del__ = close


class Run(NamedTuple):
    """The file at `path`, whose keys go from `lowest` to `highest`."""

    path: str
    lowest: int
    highest: int


def write_run(
    folder: str, keys: Keys, columns: Mapping[str, Column], repetitive: Collection[str] = ()
) -> Run:
    """Write some rows as a new run in a folder. Those with equal keys keep their order.

    The `repetitive` columns have only a few texts, and are stored by their codes.
    """
    fields, arrays = [pa.field("key", pa.int64())], [from_numpy(keys)]
    for name, column in columns.items():
        cells, is_mixed = column.cells, isinstance(column.cells, list)
        if is_mixed:
            cells = pa.array(list(map(pickle.dumps, cells)), pa.large_binary())
        arrays.append(cells.dictionary_encode() if name in repetitive else cells)  # type: ignore[union-attr]
        fields.append(pa.field(name, arrays[-1].type, metadata=_PICKLED if is_mixed else None))
    batch = pa.record_batch(arrays, schema=pa.schema(fields))
    if (order := _order_of(keys)) is not None:
        batch = batch.take(from_numpy(order))
    path = new_file(folder)
    with explaining_errors(folder), pa.ipc.new_file(path, batch.schema) as writer:
        writer.write_batch(batch)
    return Run(path, int(keys.min(initial=2**62)), int(keys.max(initial=-1)))


def new_file(folder: str) -> str:
    """A name that no other file has, even if a task is run twice."""
    return os.path.join(folder, os.urandom(12).hex())


def read_run(run: Run, spans: Iterable[range] | None = None) -> tuple[Keys, Columns]:
    """The keys and the columns of a run's rows: all, or those with keys in some `spans`."""
    with explaining_errors(os.path.dirname(run.path)), pa.memory_map(run.path) as file:
        batch = pa.ipc.open_file(file).get_batch(0)
    if spans is not None:
        keys = to_numpy(batch[0])
        bounds = (np.searchsorted(keys, [span.start, span.stop]) for span in spans)
        slices = [batch.slice(start, stop - start) for start, stop in bounds]
        arrays = zip(*(rows.columns for rows in slices), strict=True)
        # These are copies. Slices would keep the file mapped, and a caller may hold many runs'.
        batch = pa.record_batch(list(map(pa.concat_arrays, arrays)), schema=batch.schema)
    columns = {
        field.name: Column(list(map(pickle.loads, array.to_pylist())))
        if field.metadata == _PICKLED
        else Column.of(array)
        for field, array in zip(list(batch.schema)[1:], batch.columns[1:], strict=True)
    }
    return to_numpy(batch[0]), columns


def overlapping(runs: Iterable[Run], span: range) -> list[Run]:
    return [run for run in runs if run.lowest < span.stop and run.highest >= span.start]


def merged(runs: Sequence[Run], span: range) -> Columns:
    """The rows of some runs whose keys are in a span, in order. The runs have the same columns."""
    keys, pieces = zip(*(read_run(run, [span]) for run in runs), strict=True)
    columns = {name: Column.joined([piece[name] for piece in pieces]) for name in pieces[0]}
    order = _order_of(np.concatenate(keys))
    return columns if order is None else {name: cells[order] for name, cells in columns.items()}


def _order_of(keys: Keys) -> NDArray[np.intp] | None:
    """The order that sorts some keys, unless they are sorted."""
    if (keys[1:] >= keys[:-1]).all():
        return None
    keys = keys - keys.min()
    narrow = keys.astype(np.uint16) if keys.max() < 2**16 else keys  # which NumPy sorts by radix
    return np.argsort(narrow, kind="stable")


@contextmanager
def explaining_errors(path: StrPath | None) -> Iterator[None]:
    """An `OSError` in the block is about a temporary file in this folder."""
    try:
        yield
    except OSError as error:
        raise NormError(
            f"cannot use a temporary file in `{path or gettempdir()}`: {reason(error)}",
            "a long log is sorted on disk; `--scratch` or TMPDIR names another folder, which the "
            "workers of a cluster must share",
        ) from None
