"""Frameworks as APX, TGF and ICCMA 2023 text, in the plain forms that other solvers read."""

import re
from collections.abc import Sequence

from norms_dsl.diagnostics import printable
from norms_dsl.text_files import quoted
from reasoner.argumentation.graph import Graph

# A constant or a number to clingo, where `a-b` vanishes and 4294967297 is 1.
_CONSTANT = re.compile(r"(?!not\Z)[a-z][A-Za-z0-9_]*|0|[1-9][0-9]{0,8}")
_TOKEN = re.compile(r'[^\s,()\[\]{}"%#]+')


def spell(name: str) -> str:
    """A name as an answer writes it: in quotes only if it would not read back without."""
    return name if _TOKEN.fullmatch(name) and name.isprintable() else quoted(name)


def spell_all(names: Sequence[str]) -> str:
    """Names with commas between them."""
    whole = "".join(names)
    return ",".join(names if all(names) and spell(whole) == whole else map(spell, names))


def to_text(names: Sequence[str], graph: Graph, format: str) -> str:
    attacks = sorted((y, x) for x, attackers in enumerate(graph) for y in attackers)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    labels = [" ".join(printable(name).split()) for name in names]
    if format == "apx":
        words = [name if _CONSTANT.fullmatch(name) else quoted(name) for name in names]
        lines = [f"arg({word})." for word in words] or ["% no arguments"]
        lines += (f"att({words[y]},{words[x]})." for y, x in attacks)
    elif format == "tgf":
        plain = all(spell(name) == name for name in names)
        words = list(names) if plain else numbers
        lines = list(names) if plain else [*map("{} {}".format, numbers, labels)]
        lines += ["#", *(f"{words[y]} {words[x]}" for y, x in attacks)]
    else:
        lines = [f"p af {len(names)}"]
        lines += map("# {} {}".format, numbers, labels) if list(names) != numbers else ()
        lines += (f"{y + 1} {x + 1}" for y, x in attacks)
    return "\n".join([*lines, ""])
