"""Writing frameworks as APX, TGF and ICCMA 2023 text, in the plain forms that solvers read."""

import re
from collections.abc import Sequence

from norms_dsl.diagnostics import printable
from norms_dsl.text_files import quoted
from reasoner.argumentation.graph import Graph

# The names that clingo reads as they are written. It would drop `a-b`, and read 4294967297 as 1.
_CONSTANT = re.compile(r"(?!not\Z)[a-z][A-Za-z0-9_]*|0|[1-9][0-9]{0,8}")
_PLAIN_WORD = re.compile(r'[^\s,()\[\]{}"%#]+')

_Attacks = list[tuple[int, int]]  # the numbers of each attacker and its target


def spell(name: str) -> str:
    """Write a name for an answer, in quotes only if it would not read back without them."""
    return name if _PLAIN_WORD.fullmatch(name) and name.isprintable() else quoted(name)


def spell_all(names: Sequence[str]) -> str:
    """Write names as `spell` does, with commas between them."""
    joined = "".join(names)  # one check of all their characters is quicker than one for each name
    are_plain = all(names) and spell(joined) == joined
    return ",".join(names if are_plain else map(spell, names))


def to_text(names: Sequence[str], graph: Graph, format: str) -> str:
    """Return the text of a framework's file in the `format` "apx", "tgf" or "i23"."""
    attacks = sorted(
        (attacker, target) for target, attackers in enumerate(graph) for attacker in attackers
    )
    write_lines = {"apx": _apx_lines, "tgf": _tgf_lines, "i23": _i23_lines}[format]
    return "\n".join([*write_lines(names, attacks), ""])


def _apx_lines(names: Sequence[str], attacks: _Attacks) -> list[str]:
    """Write `arg` and `att` facts, quoting each name that clingo would misread."""
    words = [name if _CONSTANT.fullmatch(name) else quoted(name) for name in names]
    lines = [f"arg({word})." for word in words] or ["% no arguments"]
    lines += (f"att({words[attacker]},{words[target]})." for attacker, target in attacks)
    return lines


def _tgf_lines(names: Sequence[str], attacks: _Attacks) -> list[str]:
    """Write TGF. Unless every name is a plain word, use numbers, with the names as labels."""
    if all(spell(name) == name for name in names):
        words = list(names)
        lines = list(names)
    else:
        words = _numerals(len(names))
        lines = _numbered_labels(names)
    lines.append("#")
    lines += (f"{words[attacker]} {words[target]}" for attacker, target in attacks)
    return lines


def _i23_lines(names: Sequence[str], attacks: _Attacks) -> list[str]:
    """Write ICCMA 2023's numbered format, with any other names in comments."""
    lines = [f"p af {len(names)}"]
    if list(names) != _numerals(len(names)):
        lines += (f"# {label}" for label in _numbered_labels(names))
    lines += (f"{attacker + 1} {target + 1}" for attacker, target in attacks)
    return lines


def _numerals(size: int) -> list[str]:
    return [str(number) for number in range(1, size + 1)]


def _numbered_labels(names: Sequence[str]) -> list[str]:
    """Return each name on one printable line, after its number from 1."""
    return [f"{number} {' '.join(printable(name).split())}" for number, name in enumerate(names, 1)]
