"""The texts that rules compare inputs with, and values that look like them but do not match.

An `e.TextTest` is a comparison of texts, such as `act == "pay"`, and an `e.Recalled` stands for a
term that looks back. An `id` is a text input whose letter case counts.
"""

import re
import unicodedata
from collections import defaultdict

from norms_dsl import Program
from norms_dsl.circuit import Atom, circuit_of
from norms_dsl.diagnostics import printable
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show_text
from reasoner.core.inputs.texts import folded

# Terminal colours, HTML tags, and whatever else is no letter or digit.
_TRIMMING = re.compile(r"\x1b\[[\d;]*m|</?\w+\s*/?>|[\W_]")


def quoted_texts(program: Program) -> dict[str, dict[str | None, str]]:
    """Return the texts that each input is compared with, keyed by their `comparable` forms.

    >>> from norms_dsl import load_text
    >>> quoted_texts(load_text('input act: text \\n norm n: forbid act == "Pay"'))
    {'act': {'pay': 'Pay'}}
    """
    quoted = defaultdict[str, dict[str | None, str]](dict)
    for vertex in circuit_of(program).vertices:
        if not isinstance(vertex, Atom) or not isinstance(vertex.expr, e.TextTest):
            continue
        name = text_input(vertex.expr.operands[0], program)
        if not name:
            continue
        for operand in map(e.without_lets, vertex.expr.operands):
            if isinstance(operand, e.Text):
                quoted[name][comparable(program, name, operand.text)] = operand.text
    return dict(quoted)


def comparable(program: Program, name: str, text: str) -> str | None:
    """Return a text in the form in which the input `name` compares it.

    Outer spaces are dropped, and so is letter case unless the input is an `id`.
    """
    return text.strip() if program.inputs[name].kind == "id" else folded(text)


def text_input(expr: e.Expr, program: Program) -> str | None:
    """Return the name of the text input that an expression reads, now or at an earlier step.

    For example, that is `user` for `previous(user)`. It is None for any other expression.
    """
    expr = e.without_lets(expr)
    while isinstance(expr, e.Recalled) and expr.term:
        expr = e.without_lets(expr.term.operand)
    if not isinstance(expr, e.Name) or expr.text not in program.inputs:
        return None
    return expr.text if program.inputs[expr.text].kind in e.TEXT_KINDS else None


class LookAlikes:
    """Finds values that have the letters and digits of a quoted text, and yet do not equal it.

    For example, a log may have `pay.` where the rules say `"pay"`.

    Attributes:
        names: The inputs that can have such a value.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._quoted = quoted_texts(program)
        self._unreported = {
            name: {_letters(text): text for text in texts.values() if _letters(text)}
            for name, texts in self._quoted.items()
            if program.inputs[name].kind == "text"
        }
        self.names = list(self._unreported)

    def warning(self, name: str, text: str) -> str | None:
        """Return a warning if this value of the input `name` only looks like a quoted text.

        Each quoted text is warned of once. Its later look-alikes give None, as other values do.
        """
        if comparable(self._program, name, text) in self._quoted[name]:
            return None
        meant = self._unreported[name].pop(_letters(text), None)
        if meant is None:
            return None
        return f"`{name}` has `{printable(text)}`, which does not count as {show_text(meant)}"


def _letters(text: str) -> str:
    """Return only the letters and digits of a text, without letter case, colours or HTML tags."""
    return _TRIMMING.sub("", unicodedata.normalize("NFKC", text).casefold())
