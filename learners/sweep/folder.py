"""A sweep on disk: `sweep.json` says what it is, and `runs/SETTING-SEED.npz` holds each result."""

import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from norms_dsl.diagnostics import NormError, reason
from reasoner.io.files import StrPath, check_folder, make_folder, whole_file, write_text

FORMAT = 1

_DIGEST = re.compile(r'"[0-9a-f]{16,}"')
_OPTIONAL = ("`facts file`", "`environment file`", "`imported code`", "`edge limit`")

Key = tuple[int, int]  # a setting's place, and a seed
Result = dict[str, Any]  # NumPy arrays, and whatever JSON can hold


class SweepFolder:
    """The folder in which a sweep saves its results, so that it can be resumed.

    Nothing is written before the first result, so a mistake in the settings leaves no trace.

    Args:
        path: The folder.
        about: Whatever the results depend on besides the settings.
        settings: The keyword arguments of each setting.

    Raises:
        NormError: If the folder holds a different sweep.
    """

    def __init__(
        self, path: StrPath, about: Mapping[str, object], settings: Sequence[Mapping[str, object]]
    ) -> None:
        self._folder = check_folder(path)
        self._index = self._folder / "sweep.json"
        self._text = _to_json({"format": FORMAT, **about, "settings": list(map(dict, settings))})
        self._is_indexed = False
        if self._index.exists():
            self._check_resumable(json.loads(self._text))
        elif any(self._folder.glob("runs/*.npz")):
            raise NormError(f"`{path}` has runs, but no `sweep.json` to say what they are")

    def load(self, keys: Iterable[Key]) -> dict[Key, Result]:
        """Read the results of those of the runs that have been saved."""
        return {key: _read(self._file(key)) for key in keys if self._file(key).exists()}

    def save(self, key: Key, result: Result) -> Result:
        """Save a run's result, and return it as read back, just as a resumed sweep would see it."""
        if not isinstance(result, dict):
            raise NormError(f"a run must return a dict, not a `{type(result).__name__}`")
        make_folder(self._file(key).parent)
        if not self._is_indexed:
            write_text(self._index, self._text + "\n")
            self._is_indexed = True
        arrays: dict[str, Any] = {
            f"array.{name}": value
            for name, value in result.items()
            if isinstance(value, np.ndarray) and value.dtype != object
        }
        # An array leaves a null in the JSON, which keeps the order of the names.
        rest = {
            name: None if f"array.{name}" in arrays else value for name, value in result.items()
        }
        with whole_file(self._file(key)) as draft:
            np.savez_compressed(draft, json=np.frombuffer(_to_json(rest).encode(), "u1"), **arrays)
        return _read(self._file(key))

    def _file(self, key: Key) -> Path:
        return self._folder / "runs" / "{}-{}.npz".format(*key)

    def _check_resumable(self, new: dict[str, Any]) -> None:
        """Raise unless the saved index agrees with the `new` one, which may add more settings."""
        try:
            old = dict(json.loads(self._index.read_bytes()))
            before = _flattened(old)
            now = _flattened(new | {"settings": new["settings"][: len(old["settings"])]})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise NormError(f"cannot read `{self._index}`: {reason(error)}") from None
        self._is_indexed = len(old["settings"]) == len(new["settings"])
        if old.get("format") != FORMAT:
            raise NormError(f"`{self._index}` has format {old.get('format')}", "upgrade normkit")
        for key in now | before:
            _, name = key
            if key not in before and name in _OPTIONAL:  # format 1 allows a folder to lack these
                continue
            old_text = _to_json(before.get(key), indent=None)
            new_text = _to_json(now.get(key), indent=None)
            if old_text == new_text:
                continue
            if _DIGEST.fullmatch(old_text):
                change = "has changed"
            else:
                change = f"was {old_text[:70]}, and is now {new_text[:70]}"
            raise NormError(
                f"`{self._folder}` holds a sweep with other settings: {name} {change}",
                "give the same settings to resume it, or choose another folder",
            )


def _flattened(index: dict[str, Any]) -> dict[tuple[int, str], object]:
    """Return an index's values by their setting's position and their name in messages.

    What describes the whole sweep has the position -1.
    """
    settings = index["settings"]
    flat = {(-1, f"`{name}`"): value for name, value in index.items() if name != "settings"}
    flat[-1, "the number of settings"] = len(settings)
    for place, setting in enumerate(settings):
        flat |= {(place, f"`{name}`"): value for name, value in dict(setting).items()}
    return flat


def _to_json(document: object, indent: int | None = 1) -> str:
    """Write JSON, with NumPy's values as plain ones. Raises `NormError` for other types."""

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        message = f"a saved sweep cannot hold a `{type(value).__name__}`"
        raise NormError(message, "use JSON's types")

    return json.dumps(document, indent=indent, default=plain)


def _read(path: Path) -> Result:
    """Read one run's result, putting its arrays back among its JSON values."""
    try:
        with open(path, "rb") as file, np.load(file) as stored:
            rest = json.loads(stored["json"].tobytes())
            return {name: stored.get(f"array.{name}", value) for name, value in rest.items()}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise NormError(f"`{path}` is damaged", "delete it, and that run is made again") from None
