"""Numbers in text cells, with a decimal point or a decimal comma. A table keeps to one of them.

That character is the table's decimal *mark*. The other one, a space or an apostrophe may separate
thousands.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from numbers import Number, Rational

from norms_dsl.numbers import Exact, read_number, simplest
from reasoner.errors import TableError

_NAMES = {".": "point", ",": "comma"}
# For each decimal mark, the form of a numeral. Its group is the separator of thousands, if any.
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\1\d{{3}})*)"
        rf"(?:\{mark}\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_SIGN = "(?:[A-Z]{1,2}(?=\\$))?[%$¢-¥₠-⃀฿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR"
_SIGNED = re.compile(
    rf"(?P<bracket>\()?(?P<minus>[-−+])?(?P<left>{_SIGN})?\s*(?P<number>[-−+]?[\d.,](?:[\d.,'’\s]*\d)?)"
    rf"\s*(?P<right>{_SIGN})?(?(bracket)\))"
)


class Numerals:
    """Reads the numbers of one table, all with the same decimal mark.

    Attributes:
        mark: `.` or `,`. Unless it is given, it is None until `learn_mark` finds it.
        is_unusual: Whether the mark was learnt, and is not the usual one for the table's separator.
    """

    def __init__(self, mark: str | None = None) -> None:
        self.mark = mark
        self.is_unusual = False

    def learn_mark(self, cells: Sequence[str], separator: str | None) -> None:
        """Take the decimal mark from the first of these cells that shows it.

        A cell shows it if it is a number under only one mark, as `1,5` is and `1,234` is not.

        Args:
            cells: Cells that have a point or a comma.
            separator: The separator of the table's columns, if it is a text file.
        """
        usual = "," if separator == ";" else "."
        for cell in cells:
            marks = [mark for mark in _NAMES if _read(split_sign(cell)[0], mark) is not None]
            if len(marks) == 1:
                self.mark = marks[0]
                self.is_unusual = self.mark != usual
                return
        # Only forms such as 1.234 are left.
        if cells and usual == "." and not any("," in cell for cell in cells):
            self.mark = "."

    def read(self, text: str) -> Exact:
        """Return the number that a cell spells. Raises `TableError` if it is none, or ambiguous.

        >>> Numerals(",").read("1.234,5"), Numerals(".").read("1,234.5")
        (1234.5, 1234.5)
        """
        with suppress(ValueError):
            if self.mark == "." or "." not in text:
                return read_number(text.replace(",", ".") if self.mark == "," else text)
        by_point, by_comma = _read(text, "."), _read(text, ",")
        number = {".": by_point, ",": by_comma}.get(self.mark or "")
        # One stray `1,5` in a comma-separated file must not make thousands of every `2.125`.
        in_doubt = (
            self.is_unusual and str(self.mark) not in text and None not in (by_point, by_comma)
        )
        if number is not None and not in_doubt:
            return number
        if by_point is None and by_comma is None:
            raise TableError(f"`{text[:60]}` is not a number")
        if self.mark and not in_doubt:
            raise TableError(
                f"`{text}` does not fit this table's decimal {_NAMES[self.mark]}",
                "write all numbers with the same decimal mark",
            )
        if by_point is not None and by_point == by_comma:
            return by_point
        raise TableError(
            f"`{text}` is ambiguous: its mark may be for decimals or for thousands",
            "give `--decimal point` or `--decimal comma`; in a DataFrame, convert the column",
        )


def split_sign(text: str) -> tuple[str, str]:
    """Split a cell into its numeral and its currency or percent sign, which may be empty.

    With such a sign, brackets mean a negative number, as in accounts.

    >>> split_sign("-$1,200.50"), split_sign("12,5 %"), split_sign("(€3)")
    (('-1,200.50', '$'), ('12,5', '%'), ('-3', '€'))
    """
    match = _SIGNED.fullmatch(text.strip())
    if not match or bool(match["left"]) == bool(match["right"]):  # it needs exactly one sign
        return text, ""
    minus = "-" if match["bracket"] else match["minus"] or ""
    return minus + match["number"], match["left"] or match["right"]


def is_numeral(text: str) -> bool:
    """Whether a text is a number under one decimal mark or the other."""
    infinite = text.strip().lstrip("+-").lower() == "inf"
    return infinite or any(_read(text, mark) is not None for mark in _NAMES)


def _read(text: str, mark: str) -> Exact | None:
    """Return the number that a text spells under this decimal mark; None if it spells none."""
    if not text.isascii():
        text = re.sub(r"\s", " ", unicodedata.normalize("NFC", text)).replace("−", "-")
    match = _FORMS[mark].fullmatch(text.strip(" \t\r\n\0"))
    if match:
        with suppress(ValueError):
            digits = match[0].replace(match[1], "") if match[1] else match[0]
            return read_number(digits.replace(mark, "."))
    return None


def is_number(value: object) -> bool:
    """Whether a value is a real number of any type, and not a boolean."""
    return isinstance(value, Number) and not isinstance(value, bool | complex)


def exact_value(number: object) -> Exact:
    """Return the exact value of a Python or NumPy number. A `float32` 0.1 is one tenth."""
    if isinstance(number, float):
        return float(number)
    if isinstance(number, Rational):
        return simplest(Fraction(int(number.numerator), int(number.denominator)))
    return read_number(str(number))
