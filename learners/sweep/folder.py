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
    """Nothing is written before the first result, so a slip in the settings leaves no trace."""

    def __init__(
        self, path: StrPath, about: Mapping[str, Any], settings: Sequence[Mapping[str, Any]]
    ) -> None:
        self._folder = check_folder(path)
        self._index = self._folder / "sweep.json"
        self._text = _to_json({"format": FORMAT, **about, "settings": list(map(dict, settings))})
        self._is_indexed = False
        if self._index.exists():
            self._compare(json.loads(self._text))
        elif any(self._folder.glob("runs/*.npz")):
            raise NormError(f"`{path}` has runs, but no `sweep.json` to say what they are")

    def load(self, keys: Iterable[Key]) -> dict[Key, Result]:
        return {key: _read(self._file(key)) for key in keys if self._file(key).exists()}

    def save(self, key: Key, result: Result) -> Result:
        """Returns the result as it will read back, so that a resumed sweep gives the same."""
        if not isinstance(result, dict):
            raise NormError(f"a run must return a dict, not a `{type(result).__name__}`")
        make_folder(self._file(key).parent)
        if not self._is_indexed:
            write_text(self._index, self._text + "\n")
            self._is_indexed = True
        arrays: dict[str, Any] = {
            f"array.{name}": one
            for name, one in result.items()
            if isinstance(one, np.ndarray) and one.dtype != object
        }
        rest = {name: None if f"array.{name}" in arrays else one for name, one in result.items()}
        with whole_file(self._file(key)) as draft:
            np.savez_compressed(draft, json=np.frombuffer(_to_json(rest).encode(), "u1"), **arrays)
        return _read(self._file(key))

    def _file(self, key: Key) -> Path:
        return self._folder / "runs" / "{}-{}.npz".format(*key)

    def _compare(self, new: dict[str, Any]) -> None:
        try:
            old = dict(json.loads(self._index.read_bytes()))
            # Settings may be added after those that the folder has.
            before, now = (
                _flat(old),
                _flat(new | {"settings": new["settings"][: len(old["settings"])]}),
            )
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise NormError(f"cannot read `{self._index}`: {reason(error)}") from None
        self._is_indexed = len(old["settings"]) == len(new["settings"])
        if old.get("format") != FORMAT:
            raise NormError(f"`{self._index}` has format {old.get('format')}", "upgrade normkit")
        # Format 1 allows a folder to lack these, which then cannot be compared.
        for name in (one for one in now | before if one in before or one[1] not in _OPTIONAL):
            if (was := _to_json(before.get(name), None)) != (is_ := _to_json(now.get(name), None)):
                change = (
                    "has changed"
                    if _DIGEST.fullmatch(was)
                    else f"was {was[:70]}, and is now {is_[:70]}"
                )
                raise NormError(
                    f"`{self._folder}` holds a sweep with other settings: {name[1]} {change}",
                    "give the same settings to resume it, or choose another folder",
                )


def _flat(index: dict[str, Any]) -> dict[tuple[int, str], Any]:
    settings = index["settings"]
    flat = {(-1, f"`{name}`"): one for name, one in index.items() if name != "settings"}
    flat[-1, "the number of settings"] = len(settings)
    for place, setting in enumerate(settings):
        flat |= {(place, f"`{name}`"): one for name, one in dict(setting).items()}
    return flat


def _to_json(document: Any, indent: int | None = 1) -> str:
    def plain(one: Any) -> Any:
        if isinstance(one, np.ndarray | np.generic):
            return one.tolist()
        raise NormError(f"a saved sweep cannot hold a `{type(one).__name__}`", "use JSON's types")

    return json.dumps(document, indent=indent, default=plain)


def _read(path: Path) -> Result:
    try:
        with open(path, "rb") as file, np.load(file) as stored:
            rest = json.loads(stored["json"].tobytes())
            return {name: stored.get(f"array.{name}", one) for name, one in rest.items()}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise NormError(f"`{path}` is damaged", "delete it, and that run is made again") from None
