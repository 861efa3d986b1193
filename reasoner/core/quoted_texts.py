"""The texts that rules quote, and the readings that only look like them."""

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
    """By input: the texts that it is compared with, each under its `comparable` form."""
    quoted = defaultdict[str, dict[str | None, str]](dict)
    for test in (one.expr for one in circuit_of(program).vertices if isinstance(one, Atom)):
        if isinstance(test, e.TextTest) and (name := text_input(test.operands[0], program)):
            for operand in map(e.without_lets, test.operands):
                if isinstance(operand, e.Text):
                    quoted[name][comparable(program, name, operand.text)] = operand.text
    return dict(quoted)


def comparable(program: Program, name: str, text: str) -> str | None:
    """A text as the input of this name compares it."""
    return text.strip() if program.inputs[name].kind == "id" else folded(text)


def text_input(expr: e.Expr, program: Program) -> str | None:
    """The text input whose values an expression has, at this step or an earlier one."""
    while isinstance(expr := e.without_lets(expr), e.Recalled) and expr.term:
        expr = expr.term.operand
    if not isinstance(expr, e.Name) or expr.text not in program.inputs:
        return None
    return expr.text if program.inputs[expr.text].kind in e.TEXT_KINDS else None


class LookAlikes:
    """Finds readings such as `pay.`, which have a quoted text's letters and digits and yet are
    another text. `names` are the inputs that can have one.
    """

    def __init__(self, program: Program) -> None:
        self._program, self._quoted = program, quoted_texts(program)
        self._unreported = {
            name: {_letters(text): text for text in texts.values() if _letters(text)}
            for name, texts in self._quoted.items()
            if program.inputs[name].kind == "text"
        }
        self.names = list(self._unreported)

    def warning(self, name: str, text: str) -> str | None:
        """What to say if this reading of an input is the first look-alike of a quoted text."""
        if comparable(self._program, name, text) in self._quoted[name]:
            return None
        if (meant := self._unreported[name].pop(_letters(text), None)) is None:
            return None
        return f"`{name}` has `{printable(text)}`, which does not count as {show_text(meant)}"


def _letters(text: str) -> str:
    return _TRIMMING.sub("", unicodedata.normalize("NFKC", text).casefold())
