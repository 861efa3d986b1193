"""Dung's semantics: commented `.lp` files, each of which reads like its definition."""

from functools import partial
from pathlib import Path

from reasoner.io.asp import read_encodings

encoding = partial(read_encodings, Path(__file__).parent)
