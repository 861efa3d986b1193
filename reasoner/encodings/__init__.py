"""The ASP encodings: commented `.lp` files, each of which reads like its definition."""

from functools import cache
from pathlib import Path


@cache
def encoding(*names: str, folder: Path = Path(__file__).parent) -> str:
    """The text of these encodings, one after another."""
    return "\n".join((folder / f"{name}.lp").read_text(encoding="utf-8") for name in names)
