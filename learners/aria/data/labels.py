"""A column of decisions as people write them, to a class for each row."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from learners.aria.data.targets import MOST_CLASSES
from norms_dsl.diagnostics import count, listing
from reasoner import TableError
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import FLAG_WORDS, UNKNOWN_WORDS, loose, one_line
from reasoner.tables.inference import are_flags

# Not signs such as + and <, nor a point inside a number: those tell classes apart.
_STRAY_MARKS = re.compile(r"""^["'`“‘]+|[.,;:!"'`”’]+$|(?<=[^\W\d])[ -](?=[^\W\d])""")


def read_classes(
    column: Column, target: str, positive: Sequence[str]
) -> tuple[pd.Series, Any, list[str]]:
    """The class of each row that has one, the positive class if there are two, and warnings."""
    codes, distinct = column.distinct()
    texts = ["" if cell is None else one_line(cell) for cell in distinct]
    asked = {loose(one) for one in positive if one.strip()}
    known = [text for text in texts if loose(text) in asked or loose(text) not in UNKNOWN_WORDS]
    key = _sameness(known)
    names: dict[Hashable, str] = {}
    for text in known:
        names.setdefault(key(text), text)
    found = listing(sorted(names.values()))
    if len(names) < 2:
        help = "a decision can be learned only from rows that go each way"
        has = f"one class only, {found}" if names else "no values"
        raise TableError(f"column `{target}` has {has}", help)

    chosen, spellings = None, dict(names)
    if positive:
        if absent := [one for one in positive if key(one) not in names]:
            raise TableError(f"no row has `{absent[0]}` in `{target}`", f"its values are {found}")
        keys = dict.fromkeys(map(key, positive))
        if len(keys) == len(names):
            raise TableError("every row is positive, so there is one class only")
        chosen = " or ".join(names[one] for one in keys)
        names = {one: chosen if one in keys else f"not {chosen}" for one in names}
    elif len(names) == 2:
        chosen = names.get(True) or max(names.values())
    elif len(names) > MOST_CLASSES:
        message = f"column `{target}` has {len(names):,} values, and the limit is {MOST_CLASSES}"
        raise TableError(message, "group them, or name those to learn with `--positive`")

    by_text = {text: names[key(text)] for text in known}
    classes = pd.Series(np.array(list(map(by_text.get, texts)), object)[codes], name=target)
    missing, marks = int(classes.isna().sum()), sorted(set(texts) - set(known) - {""})
    meaning = f"; {listing(marks, 'or')} means unknown" if marks else ""
    warning = f"left out {count(missing, 'row')} with no value in `{target}`{meaning}"
    by_spelling = {spellings[one]: name for one, name in names.items()}
    _refuse_twins(by_spelling, target)
    rows = pd.Series([spellings.get(key(text)) for text in texts]).take(codes).value_counts()
    return classes, chosen, [*[warning] * bool(missing), *_slips(rows, by_spelling)]


def _refuse_twins(classes: dict[str, str], target: str) -> None:
    """Raise if two values differ only in stray marks, but would get different `classes`."""
    firsts: dict[str, str] = {}
    for text, name in classes.items():
        twin = firsts.setdefault(_STRAY_MARKS.sub("", loose(text)).strip() or text, text)
        if classes[twin] != name:
            message = f"column `{target}` has both `{twin}` and `{text}`, which look like one class"
            raise TableError(message, "spell them alike, or give each as a `--positive`")


def _slips(rows: pd.Series, classes: dict[str, str]) -> Iterator[str]:
    """A warning for each rare word that is spelled almost as a common one of another class."""
    for text, size in rows.items() if len(rows) <= 20 * MOST_CLASSES else ():
        common = [str(x) for x in rows.index[rows >= 10 * size] if classes[x] != classes[str(text)]]
        if str(text).isalpha() and (like := get_close_matches(str(text), common, 1, 0.75)):
            yield f"`{text}`, in {count(size, 'row')}, is taken as another class than `{like[0]}`"


def _sameness(texts: list[str]) -> Callable[[str], Hashable]:
    """What makes two cells one class: the same truth value, number, or words."""
    if are_flags(set(map(loose, texts))):
        return lambda text: FLAG_WORDS.get(loose(text), text)
    return lambda text: loose(text).removesuffix(".0").removesuffix(",0")
