"""Turning a column of decisions, as people write them, into a class for each row.

Spellings such as `Yes` and `yes`, or `1` and `1.0`, are one class. Each class goes by the first of
its spellings.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import get_close_matches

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
) -> tuple[pd.Series, str | None, list[str]]:
    """Read the classes from the column named `target`.

    If `positive` lists some values, they become one class and all others a second.

    Returns:
        Each row's class, which may be missing; the positive class, if there are two; and warnings.
    """
    codes, distinct = column.distinct()
    texts = ["" if cell is None else one_line(cell) for cell in distinct]
    asked = {loose(value) for value in positive if value.strip()}
    known = [text for text in texts if loose(text) in asked or loose(text) not in UNKNOWN_WORDS]
    key_of = _class_key(known)
    spellings: dict[Hashable, str] = {}
    for text in known:
        spellings.setdefault(key_of(text), text)
    chosen, names = _name_classes(spellings, key_of, target, positive)

    by_text = {text: names[key_of(text)] for text in known}
    classes = pd.Series(np.array(list(map(by_text.get, texts)), object)[codes], name=target)
    warnings = []
    if missing := int(classes.isna().sum()):
        marks = sorted(set(texts) - set(known) - {""})
        meaning = f"; {listing(marks, 'or')} means unknown" if marks else ""
        warnings.append(f"left out {count(missing, 'row')} with no value in `{target}`{meaning}")
    by_spelling = {spellings[key]: name for key, name in names.items()}
    _refuse_twins(by_spelling, target)
    rows = pd.Series([spellings.get(key_of(text)) for text in texts]).take(codes).value_counts()
    warnings += _typo_warnings(rows, by_spelling)
    return classes, chosen, warnings


def _name_classes(
    names: dict[Hashable, str],
    key_of: Callable[[str], Hashable],
    target: str,
    positive: Sequence[str],
) -> tuple[str | None, dict[Hashable, str]]:
    """Return the positive class, if there is one, and the class of each distinct value by its key.

    `names` has each value's spelling by its key. Raises `TableError` for too few or many classes.
    """
    found = listing(sorted(names.values()))
    if len(names) < 2:
        help = "a decision can be learned only from rows that go each way"
        has = f"one class only, {found}" if names else "no values"
        raise TableError(f"column `{target}` has {has}", help)

    if positive:
        if absent := [value for value in positive if key_of(value) not in names]:
            raise TableError(f"no row has `{absent[0]}` in `{target}`", f"its values are {found}")
        keys = dict.fromkeys(map(key_of, positive))
        if len(keys) == len(names):
            raise TableError("every row is positive, so there is one class only")
        chosen = " or ".join(names[key] for key in keys)
        return chosen, {key: chosen if key in keys else f"not {chosen}" for key in names}
    if len(names) == 2:
        return names.get(True) or max(names.values()), names
    if len(names) > MOST_CLASSES:
        message = f"column `{target}` has {len(names):,} values, and the limit is {MOST_CLASSES}"
        raise TableError(message, "group them, or name those to learn with `--positive`")
    return None, names


def _refuse_twins(classes: dict[str, str], target: str) -> None:
    """Raise if two values differ only in stray marks, but would get different `classes`."""
    firsts: dict[str, str] = {}
    for text, name in classes.items():
        twin = firsts.setdefault(_STRAY_MARKS.sub("", loose(text)).strip() or text, text)
        if classes[twin] != name:
            message = f"column `{target}` has both `{twin}` and `{text}`, which look like one class"
            raise TableError(message, "spell them alike, or give each as a `--positive`")


def _typo_warnings(rows: pd.Series, classes: dict[str, str]) -> Iterator[str]:
    """Warn of each rare word that is spelled almost like a common one of another class.

    `rows` has each spelling's number of rows, and `classes` its class.
    """
    if len(rows) > 20 * MOST_CLASSES:
        return
    for spelling, size in rows.items():
        text = str(spelling)
        common = rows.index[rows >= 10 * size]
        rivals = [str(other) for other in common if classes[other] != classes[text]]
        if text.isalpha() and (like := get_close_matches(text, rivals, n=1, cutoff=0.75)):
            yield f"`{text}`, in {count(size, 'row')}, is taken as another class than `{like[0]}`"


def _class_key(texts: list[str]) -> Callable[[str], Hashable]:
    """Return a function that gives equal keys to texts that mean the same class.

    The key is a truth value if all the texts are flags, and otherwise the normalised text.
    """
    if are_flags(set(map(loose, texts))):
        return lambda text: FLAG_WORDS.get(loose(text), text)
    return lambda text: loose(text).removesuffix(".0").removesuffix(",0")
