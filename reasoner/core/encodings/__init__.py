"""The meaning of the language, as commented ASP programs in `.lp` files.

`encoding(*names)` gives the text of the files of those names.
"""

from functools import partial
from pathlib import Path

from reasoner.io.asp import read_encodings

encoding = partial(read_encodings, Path(__file__).parent)
