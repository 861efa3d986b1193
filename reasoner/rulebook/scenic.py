"""ScenicRules' `.graph` files: `#header`, `#rules`, `#same-level` and `#priorities`."""

from typing import NamedTuple

from norms_dsl.diagnostics import listing
from norms_dsl.loader import MAX_BYTES
from norms_dsl.text_files import read_text
from reasoner.core.priorities.order import Pair
from reasoner.errors import RulebookError
from reasoner.io.files import StrPath

_SECTIONS = ("#header", "#rules", "#same-level", "#priorities")


class RuleGraph(NamedTuple):
    rules: list[str]
    levels: list[list[str]]
    above: list[Pair]


def read_graph(path: StrPath) -> RuleGraph:
    rules: dict[str, None] = {}
    levels: list[list[str]] = []
    above: list[Pair] = []
    section = None
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        words, place = line.split(), f"{path}:{number}"
        if (heading := "".join(words).lower()) in _SECTIONS:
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
