"""Writing an explanation as a few lines of English.

The text opens with the *subject*, which is the norm or argument that is explained. Then comes an
outline of its debate. Each node there is a `Point`, with a *label*: `in` if it stands, `out` if it
fell, `undecided`, or `absent` if it did not arise. Its *grounds* say why it arose or did not.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from norms_dsl.diagnostics import listing, printable
from norms_dsl.syntax.printer import show_name
from reasoner.explain.reasoning import Point, Reasoning

_MOST_LINES = 40  # of the outline
_MOST_DEPTH = 8
_MOST_DROPPED_ATTACKS = 10
_MOST_LETTERS = 600  # of one condition or list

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


class _Words(NamedTuple):
    """For one label: the end of a heading, and the words before an attacker and a supporter."""

    heading: str
    attacker: str
    supporter: str


# By label, in the order of the text.
_WORDS = {
    "in": _Words("that stand", "defeated by", "upheld by"),
    "undecided": _Words("that are undecided", "contested by", "supported, undecidedly, by"),
    "out": _Words("that were raised and fell", "attacked in vain by", "supported in vain by"),
    "absent": _Words("that did not arise", "no attack from", "no support from"),
}


def narrate(explanation: Reasoning) -> str:
    """Return the text that `norm explain` prints."""
    lines = [
        *_opening(explanation),
        *_Outline(explanation).lines(),
        *_note_on_preferred_semantics(explanation),
    ]
    return printable("\n".join(lines))


def show_cost(cost: float) -> str:
    """Format a cost to twelve digits, which hides the rounding in a sum of floats."""
    return f"{cost:.12g}"


def _opening(explanation: Reasoning) -> Iterator[str]:
    """Yield the lines on the subject itself: its status, why it applies, and whether it is kept."""
    name, ruling = explanation.name, explanation.ruling
    point = explanation.debate[name]
    because = _shorten(point.grounds)
    if ruling is None:  # the subject is an argument
        yield f"{_title(name, point)} {_LABELS[point.label]}."
        if point.label == "absent":
            yield f"  It did not arise: {because or 'its condition is false'}."
        else:
            yield f"  It arises: {because}." if because else "  It always arises."
        return

    cost = f", at a cost of {show_cost(ruling.cost)}" if ruling.status == "violated" else ""
    yield f"{_title(name, point)} {_OUTCOMES[ruling.status]}{cost}."
    yield f"  It says: {_shorten(explanation.rule)}."
    if explanation.step:
        yield f"  This is {explanation.step}."
    if ruling.has_deadline:
        yield from _lines_on_duties(explanation)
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
        conduct = _shorten(explanation.conduct) or "its conduct is a constant"
        yield f"  It {verb} {'kept' if ruling.kept else 'broken'}: {conduct}."
    if explanation.pricing:
        yield f"  Its cost is {explanation.pricing}."
    if ruling.unknown:
        yield f"  Caution: {_cause_of_doubt(explanation)}, so this verdict is in doubt."


def _cause_of_doubt(explanation: Reasoning) -> str:
    if not explanation.missing:
        return "an earlier step lacked a reading"
    verb = "is" if len(explanation.missing) == 1 else "are"
    state = "unknown" if explanation.step is None else "not known for certain"
    return f"{listing(explanation.missing)} {verb} {state}"


def _lines_on_duties(explanation: Reasoning) -> Iterator[str]:
    """Yield the lines on a norm with a deadline: its duties, and what this step does for them."""
    point = explanation.debate[explanation.name]
    for line in explanation.duties:
        yield f"  {line}"
    if point.label == "absent":
        if not explanation.duties:
            yield f"  It does not apply: {_shorten(point.grounds)}."
    elif point.override:
        yield f"  An operator switched it {point.override}."
    if point.label == "in" and explanation.conduct:
        yield f"  At this step, {_shorten(explanation.conduct)}."


def _note_on_preferred_semantics(explanation: Reasoning) -> Iterator[str]:
    """Under preferred semantics, yield a line on which extensions accept or attack the subject."""
    if explanation.semantics != "preferred":
        return
    point = explanation.debate[explanation.name]
    accepting, rejecting = explanation.accepting, explanation.rejecting
    start = "Under preferred semantics, only what every extension agrees on counts"
    if rejecting is not None and accepting is not None:
        yield f"{start}. {_show_set(accepting)} holds it, but {_show_set(rejecting)} does not."
    elif rejecting is not None:
        yield f"{start}. No extension holds it, but not every one attacks it."
    elif not point.override and point.label in ("in", "out") and point.attackers:
        yield f"{start}. Every one {'holds' if point.label == 'in' else 'attacks'} it."


class _Outline:
    """Writes a debate as an indented outline. Under each node are those that decide its label."""

    def __init__(self, explanation: Reasoning) -> None:
        self._explanation = explanation
        self._name = explanation.name
        self._debate = explanation.debate
        self._is_preferred = explanation.semantics == "preferred"
        self._described = {self._name}  # a node is described in full only once
        self._lines_left = _MOST_LINES
        self._is_cut_short = False

    def lines(self) -> Iterator[str]:
        """Yield the outline, and then the attacks that were dropped."""
        subject = self._debate[self._name]
        if subject.label == "absent" or subject.override:
            return
        against = "Objections" if subject.kind == "argument" else "Exceptions"
        yield from self._sections(against, subject.attackers)
        yield from self._sections("Supports", subject.supporters)
        yield from self._attacks_dropped_by_preference()
        yield from self._permissions_that_do_not_cover()
        if self._is_cut_short:
            yield f"The debate goes on: `--json` gives all {len(self._debate)} of its nodes."

    def _sections(self, noun: str, names: Sequence[str]) -> Iterator[str]:
        """Yield the outlines of the subject's attackers or supporters, grouped by their labels."""
        is_out = self._debate[self._name].label == "out"
        for label, words in _WORDS.items():
            heading = words.heading
            if label == "undecided" and is_out and self._is_preferred:
                heading = "that stand in some extensions"
            lines: list[str] = []
            for name in names:
                if self._debate[name].label == label:
                    lines += self._describe(name, "", [self._name])
            if lines:
                yield f"{noun} {heading}:"
                yield from lines

    def _attacks_dropped_by_preference(self) -> Iterator[str]:
        """Yield a line on each mutual attack that `prefer` settled for a node in the outline."""
        dropped = self._explanation.dropped_attacks
        relevant = [attack for attack in dropped if attack.target in self._described]
        for attack in relevant[:_MOST_DROPPED_ATTACKS]:
            source = show_name(attack.source)
            target = show_name(attack.target)
            losers = " and ".join(map(show_name, attack.losers))
            cause = f"{show_name(attack.winner)} is preferred to {losers}"
            if not self._debate[attack.target].stakeholders:
                cause = f"all hold it and {cause}"
            if attack.grounds:
                cause += f" here: {_shorten(attack.grounds)}"
            yield f"{source} and {target} attack each other; {target} prevails, as {cause}."

    def _permissions_that_do_not_cover(self) -> Iterator[str]:
        for limit in self._explanation.limits[:_MOST_DROPPED_ATTACKS]:
            line = (
                f"{show_name(limit.source)} does not excuse this breach of "
                f"{show_name(limit.target)}: it permits {_shorten(limit.permits)}"
            )
            if limit.grounds:
                line += f", but {_shorten(limit.grounds)}"
            yield f"{line}."

    def _describe(self, name: str, lead_in: str, path: list[str]) -> Iterator[str]:
        """Yield a line on a node, and below it the outlines of the nodes that decide its label.

        Args:
            name: The node.
            lead_in: The words before its name, such as `defeated by `.
            path: The nodes above it in the outline, from the subject down.
        """
        if not self._lines_left or len(path) > _MOST_DEPTH:
            self._is_cut_short = True
            return
        self._lines_left -= 1
        point = self._debate[name]
        start = "  " * len(path) + lead_in
        if name in self._described:
            yield f"{start}{show_name(name)} ({'itself' if name == path[-1] else 'as above'})"
            return
        self._described.add(name)
        if point.override and point.label != "absent":
            yield f"{start}{_title(name, point)}: an operator switched it {point.override}"
            return
        unconditional = "it never arises" if point.label == "absent" else "it always arises"
        yield f"{start}{_title(name, point)}: {_shorten(point.grounds) or unconditional}"
        path = [*path, name]
        for decider, words in self._deciders(point, path):
            yield from self._describe(decider, f"{words} ", path)

    def _deciders(self, point: Point, path: list[str]) -> Iterator[tuple[str, str]]:
        """Yield the attackers and supporters that give a node its label, each with its lead-in."""
        labels = {name: self._debate[name].label for name in (*point.attackers, *point.supporters)}
        if point.label == "out" and "in" not in labels.values():
            # A floating defeat: every extension attacks the node, but not all by the same attacker.
            rivals = [name for name in point.attackers if labels[name] == "undecided"]
            if rivals:
                yield from ((name, "defeated in some extensions by") for name in rivals)
                return
        is_opposed = any(labels[name] in ("in", "undecided") for name in point.attackers)
        attacker_labels, supporter_labels = _deciding_labels(point.label, is_opposed)
        for label in attacker_labels:
            is_overruled = label == "in" and point.label != "out"
            lead_in = "attacked by" if is_overruled else _WORDS[label].attacker
            for name in point.attackers:
                # Under grounded semantics, a defeat always has its ground outside a cycle.
                is_circular = name in path and label != "undecided" and not self._is_preferred
                if labels[name] == label and not is_circular:
                    yield name, lead_in
        for label in supporter_labels:
            for name in point.supporters:
                if labels[name] == label:
                    yield name, _WORDS[label].supporter


def _deciding_labels(label: str, is_opposed: bool) -> tuple[Sequence[str], Sequence[str]]:
    """Return the labels of the attackers, and of the supporters, that account for a node's label.

    A node `is_opposed` if one of its attackers is `in` or `undecided`.
    """
    if label == "in" and is_opposed:  # it stands only thanks to a supporter
        return ["in", "undecided"], ["in"]
    if label == "in":
        return ["out", "absent"], []
    if label == "out":
        return ["in"], ["out", "absent"]
    if label == "undecided":
        return ["in", "undecided"], ["undecided"]
    return [], []


def _title(name: str, point: Point) -> str:
    """Return a node's name, then its description in quotes and its stakeholders in brackets."""
    words = [show_name(name)]
    if point.text:
        words.append('"' + " ".join(point.text.split()) + '"')
    if point.stakeholders:
        words.append(f"({', '.join(map(show_name, point.stakeholders))})")
    return " ".join(words)


def _shorten(text: str | None) -> str:
    """Cut the middle out of a text that is too long. None becomes the empty text."""
    if text and len(text) > _MOST_LETTERS:
        return f"{text[: _MOST_LETTERS // 2]} ... {text[-_MOST_LETTERS // 2 :]}"
    return text or ""


def _show_set(names: Sequence[str]) -> str:
    return "{" + _shorten(", ".join(map(show_name, names))) + "}"
