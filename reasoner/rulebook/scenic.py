"""Reading ScenicRules' `.graph` files, which list rules by id and the priorities among them.

The sections are `#header`, which is ignored; `#rules`, with an id on each line; `#same-level`, with
the ids of one rank on each line; and `#priorities`, where `1 2` says that rule 1 outranks rule 2.
"""

from typing import NamedTuple

from norms_dsl.diagnostics import listing
from norms_dsl.loader import MAX_BYTES
from norms_dsl.text_files import read_text
from reasoner.core.priorities.order import Pair
from reasoner.errors import RulebookError
from reasoner.io.files import StrPath

_SECTIONS = ("#header", "#rules", "#same-level", "#priorities")


class RuleGraph(NamedTuple):
    """The content of a `.graph` file.

    Attributes:
        rules: The rules' ids.
        levels: Groups of rules of equal rank.
        above: Pairs of a rule and one that it outranks.
    """

    rules: list[str]
    levels: list[list[str]]
    above: list[Pair]


def read_graph(path: StrPath) -> RuleGraph:
    """Read a `.graph` file. If it is malformed, raise `RulebookError` with the line."""
    rules: dict[str, None] = {}
    levels: list[list[str]] = []
    above: list[Pair] = []
    section = None
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        place = f"{path}:{number}"
        words = line.split()
        heading = "".join(words).lower()
        if heading in _SECTIONS:
            section = heading
        elif not words or (section == "#header" and not heading.startswith("#")):
            continue
        elif section is None or heading.startswith("#"):
            help = f"the sections are {listing(_SECTIONS)}"
            raise RulebookError(f"{place}: `{line.strip()[:60]}` is not a section", help)
        elif section == "#rules":
            if len(words) > 1 or words[0] in rules:
                raise RulebookError(f"{place}: list each rule's id once, on a line of its own")
            rules[words[0]] = None
        elif unlisted := [word for word in words if word not in rules]:
            raise RulebookError(f"{place}: rule `{unlisted[0][:60]}` is not listed under `#rules`")
        elif section == "#same-level":
            levels.append(words)
        elif len(words) == 2:
            above.append((words[0], words[1]))
        else:
            raise RulebookError(f"{place}: a priority is two ids, the higher first")
    if not rules:
        raise RulebookError(f"`{path}` lists no rule under `#rules`")
    return RuleGraph(list(rules), levels, above)
