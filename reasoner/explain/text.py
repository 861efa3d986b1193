"""An explanation as a few lines of English."""

from collections.abc import Iterator, Sequence

from norms_dsl.diagnostics import listing, printable
from norms_dsl.syntax.printer import show_name
from reasoner.explain.reasoning import Point, Reasoning

_MOST_LINES, _MOST_DEPTH, _MOST_TIES, _MOST_LETTERS = 40, 8, 10, 600

_OUTCOMES = {
    "violated": "is violated",
    "complied": "is complied with",
    "granted": "is granted",
    "defeated": "is defeated, so it is not in force",
    "undecided": "is undecided, so it is not in force",
    "inactive": "is inactive",
    "pending": "is pending",
}
_LABELS = {
    "in": "is in: it stands",
    "out": "is out: it was raised, and fell",
    "undecided": "is undecided: it neither stands nor falls",
    "absent": "is absent",
}
_UNCONDITIONAL = ("it always arises", "it never arises")
# For each label, in the order of the text: the end of a heading, and the words that introduce
# an attacker and a supporter with that label.
_WORDS = {
    "in": ("that stand", "defeated by", "upheld by"),
    "undecided": ("that are undecided", "contested by", "supported, undecidedly, by"),
    "out": ("that were raised and fell", "attacked in vain by", "supported in vain by"),
    "absent": ("that did not arise", "no attack from", "no support from"),
}


def narrate(explanation: Reasoning) -> str:
    """The text of `norm explain`."""
    lines = [*_opening(explanation), *_Outline(explanation).sections(), *_sceptically(explanation)]
    return printable("\n".join(lines))


def show_cost(cost: float) -> str:
    """A cost to twelve digits, which hides the rounding in a sum of floats."""
    return f"{cost:.12g}"


def _opening(explanation: Reasoning) -> Iterator[str]:
    name, ruling = explanation.name, explanation.ruling
    point = explanation.debate[name]
    because = _short(point.grounds)
    if ruling is None:
        yield f"{_title(name, point)} {_LABELS[point.label]}."
        if point.label == "absent":
            yield f"  It did not arise: {because or 'its condition is false'}."
        else:
            yield f"  It arises: {because}." if because else "  It always arises."
        return

    cost = f", at a cost of {show_cost(ruling.cost)}" if ruling.status == "violated" else ""
    yield f"{_title(name, point)} {_OUTCOMES[ruling.status]}{cost}."
    yield f"  It says: {_short(explanation.rule)}."
    if explanation.step:
        yield f"  This is {explanation.step}."
    if ruling.has_deadline:
        yield from _duties(explanation)
    elif point.override == "on":
        yield "  It applies, whatever is said against it: an operator switched it on."
    elif point.label == "absent":
        yield f"  It does not apply: {because or 'its condition is false'}."
    else:
        yield f"  It applies: {because}." if because else "  It always applies."
        if point.override == "off":
            yield "  An operator switched it off."
    if ruling.kept is not None and not ruling.has_deadline:
        verb = "is" if point.label == "in" else "would be"
        conduct = _short(explanation.conduct) or "its conduct is a constant"
        yield f"  It {verb} {'kept' if ruling.kept else 'broken'}: {conduct}."
    if explanation.pricing:
        yield f"  Its cost is {explanation.pricing}."
    if ruling.unknown and not explanation.missing:
        yield "  Caution: an earlier step lacked a reading, so this verdict is in doubt."
    elif ruling.unknown:
        verb = "is" if len(explanation.missing) == 1 else "are"
        names = listing(explanation.missing)
        state = "unknown" if explanation.step is None else "not known for certain"
        yield f"  Caution: {names} {verb} {state}, so this verdict is in doubt."


def _duties(explanation: Reasoning) -> Iterator[str]:
    point = explanation.debate[explanation.name]
    yield from (f"  {line}" for line in explanation.duties)
    if point.label == "absent":
        yield from [f"  It does not apply: {_short(point.grounds)}."] * (not explanation.duties)
    elif point.override:
        yield f"  An operator switched it {point.override}."
    if point.label == "in" and explanation.conduct:
        yield f"  At this step, {_short(explanation.conduct)}."


def _sceptically(explanation: Reasoning) -> Iterator[str]:
    if explanation.semantics != "preferred":
        return
    point, accepting, rejecting = (
        explanation.debate[explanation.name],
        explanation.accepting,
        explanation.rejecting,
    )
    start = "Under preferred semantics, only what every extension agrees on counts"
    if rejecting is not None and accepting is not None:
        yield f"{start}. {_set(accepting)} holds it, but {_set(rejecting)} does not."
    elif rejecting is not None:
        yield f"{start}. No extension holds it, but not every one attacks it."
    elif not point.override and point.label in ("in", "out") and point.attackers:
        yield f"{start}. Every one {'holds' if point.label == 'in' else 'attacks'} it."


class _Outline:
    """The debate as an outline, with each node's deciding attackers and supporters below it."""

    def __init__(self, explanation: Reasoning) -> None:
        self._name, self._debate = explanation.name, explanation.debate
        self._dropped, self._limits = explanation.dropped_attacks, explanation.limits
        self._preferred = explanation.semantics == "preferred"
        self._told = {self._name}
        self._lines_left = _MOST_LINES
        self._cut = False

    def sections(self) -> Iterator[str]:
        subject = self._debate[self._name]
        if subject.label == "absent" or subject.override:
            return
        against = "Objections" if subject.kind == "argument" else "Exceptions"
        for noun, names in ((against, subject.attackers), ("Supports", subject.supporters)):
            for label, (heading, *_) in _WORDS.items():
                group = [name for name in names if self._debate[name].label == label]
                if (label, subject.label, self._preferred) == ("undecided", "out", True):
                    heading = "that stand in some extensions"
                if lines := [line for name in group for line in self._tell(name, "", [self._name])]:
                    yield f"{noun} {heading}:"
                    yield from lines
        ties = [attack for attack in self._dropped if attack.target in self._told]
        for attack in ties[:_MOST_TIES]:
            source, target, winner = map(show_name, attack[:3])
            losers = " and ".join(map(show_name, attack.losers))
            tie = f"{source} and {target} attack each other"
            held = "" if self._debate[attack.target].stakeholders else "all hold it and "
            here = f" here: {_short(attack.grounds)}" * bool(attack.grounds)
            yield f"{tie}; {target} prevails, as {held}{winner} is preferred to {losers}{here}."
        for source, target, permits, grounds in self._limits[:_MOST_TIES]:
            breach = f"{show_name(source)} does not excuse this breach of {show_name(target)}"
            yield (
                f"{breach}: it permits {_short(permits)}"
                + f", but {_short(grounds)}" * bool(grounds)
                + "."
            )
        if self._cut:
            yield f"The debate goes on: `--json` gives all {len(self._debate)} of its nodes."

    def _tell(self, name: str, lead: str, path: list[str]) -> Iterator[str]:
        if not self._lines_left or len(path) > _MOST_DEPTH:
            self._cut = True
            return
        self._lines_left -= 1
        point, start = self._debate[name], "  " * len(path) + lead
        if name in self._told:
            yield f"{start}{show_name(name)} ({'itself' if name == path[-1] else 'as above'})"
            return
        self._told.add(name)
        grounds = _short(point.grounds)
        if point.override and point.label != "absent":
            yield f"{start}{_title(name, point)}: an operator switched it {point.override}"
            return
        yield (
            start + _title(name, point) + f": {grounds or _UNCONDITIONAL[point.label == 'absent']}"
        )
        for other, verb in self._deciding(point, [*path, name]):
            yield from self._tell(other, verb + " ", [*path, name])

    def _deciding(self, point: Point, path: list[str]) -> Iterator[tuple[str, str]]:
        """The attackers and supporters that give a node its label, each with its lead-in."""
        labels = {name: self._debate[name].label for name in (*point.attackers, *point.supporters)}
        if point.label == "out" and "in" not in labels.values():  # a floating defeat
            rivals = [name for name in point.attackers if labels[name] == "undecided"]
            yield from ((name, "defeated in some extensions by") for name in rivals)
            if rivals:
                return
        unopposed = all(labels[name] in ("out", "absent") for name in point.attackers)
        attackers, supporters = {
            "absent": ((), ()),
            "in": (("out", "absent"), ()) if unopposed else (("in", "undecided"), ("in",)),
            "out": (("in",), ("out", "absent")),
            "undecided": (("in", "undecided"), ("undecided",)),
        }[point.label]
        for label in attackers:
            lead = _WORDS[label][1] if label != "in" or point.label == "out" else "attacked by"
            for name in point.attackers:
                # Under grounded semantics, a defeat always has its ground outside a circle.
                circular = name in path and label != "undecided" and not self._preferred
                if labels[name] == label and not circular:
                    yield name, lead
        for label in supporters:
            yield from ((one, _WORDS[label][2]) for one in point.supporters if labels[one] == label)


def _title(name: str, point: Point) -> str:
    words = [show_name(name)]
    if point.text:
        words.append('"' + " ".join(point.text.split()) + '"')
    if point.stakeholders:
        words.append(f"({', '.join(map(show_name, point.stakeholders))})")
    return " ".join(words)


def _short(text: str | None) -> str:
    if text and len(text) > _MOST_LETTERS:
        return f"{text[: _MOST_LETTERS // 2]} ... {text[-_MOST_LETTERS // 2 :]}"
    return text or ""


def _set(names: Sequence[str]) -> str:
    return "{" + _short(", ".join(map(show_name, names))) + "}"
