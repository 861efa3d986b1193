"""Building the explanation of why a norm has its status, or an argument its label.

It is built from a *trace*: a verdict with the truth of every condition, each of which is a numbered
*vertex* of the rules' circuit. Norms and arguments are *nodes*, and a node's *debate* is the node
with all that has a path of attacks or supports to it. A *recalled* name is a term that looks back
at earlier steps, such as `count(a within 5 steps)`.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from norms_dsl.graphs import reachable
from norms_dsl.numbers import show_number
from norms_dsl.syntax.expressions import Expr, Recalled, names_in
from norms_dsl.syntax.printer import show, show_rule
from reasoner.core.inputs.kinds import typed
from reasoner.core.trace import Trace
from reasoner.errors import UnknownNameError
from reasoner.explain.conditions import ConditionWords, is_nan
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.framework import framework_of
from reasoner.explain.moments import MomentWords
from reasoner.explain.preferences import dropped_attacks
from reasoner.explain.reasoning import Limit, Point, Reasoning
from reasoner.explain.text import narrate
from reasoner.io.dot import draw
from reasoner.io.files import StrPath, require_path


@dataclass(frozen=True)
class Explanation(Reasoning):
    """Why a norm has its status, or an argument its label. `Judge.explain` returns one.

    `str(explanation)` is the text that `norm explain` prints. It has all the attributes of
    `Reasoning`, such as `ruling`, `debate`, `def_by` and `not_def`.

    Attributes:
        trace: The verdict that is explained, with the truth of each condition.
    """

    trace: Trace = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as the plain data that `norm explain --json` prints."""
        document: dict[str, object] = {"name": self.name, "label": self.label}
        if self.ruling:
            document |= self.ruling.to_dict()
            document |= {"rule": self.rule, "conduct": self.conduct, "pricing": self.pricing}
        return document | {
            "missing": list(self.missing),
            "limits": [limit._asdict() for limit in self.limits],
            "semantics": self.semantics,
            **_with_lists({"accepting": self.accepting, "rejecting": self.rejecting}),
            "def_by": list(self.def_by),
            "not_def": list(self.not_def),
            "debate": {name: _with_lists(vars(point)) for name, point in self.debate.items()},
            "dropped_attacks": [_with_lists(attack._asdict()) for attack in self.dropped_attacks],
            **MomentWords(self.trace).to_dict(self.name),
        }

    def to_dot(self) -> str:
        """Return the debate as a graph in Graphviz's DOT language."""
        return debate_to_dot(self.trace.program, self.debate, self.trace)

    def draw(self, path: StrPath) -> None:
        """Save a picture of the debate.

        Args:
            path: The file to write. Its suffix is `.svg`, `.png`, `.pdf` or `.dot`.

        Raises:
            NormError: If the suffix is another, or the debate is too large to draw.
        """
        require_path("path", path)
        draw(self.to_dot(), path)

    def __str__(self) -> str:
        return narrate(self)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        picture = notebook.picture(self.to_dot()) if len(self.debate) > 1 else ""
        return notebook.page(notebook.text(self), picture)


def _with_lists(fields: Mapping[str, object]) -> dict[str, object]:
    """Return a copy in which each tuple is a list, as it would be in JSON."""
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()
    }


def explain(name: str, trace: Trace) -> Explanation:
    """Explain a norm or an argument in the situation that a trace is of.

    Raises:
        UnknownNameError: If no norm or argument has this name.
    """
    program, circuit = trace.program, trace.circuit
    if not isinstance(name, str):
        help = "give the name first, and then any facts"
        raise UnknownNameError(f"a norm is named by a text, not `{type(name).__name__}`", help)
    if name in circuit.facts and name not in circuit.nodes:
        help = "explain one that reads it, or see `verdict.facts`"
        raise UnknownNameError(f"`{name}` is a fact, not a norm or an argument", help)
    if name not in circuit.nodes:
        raise UnknownNameError.among(name, "norm or argument", circuit.nodes)
    words = ConditionWords(trace)
    debate = {member: _make_point(member, trace, words) for member in circuit.debate_of(name)}

    ruling = rule = conduct = pricing = None
    if norm := program.norms.get(name):
        ruling = trace.verdict[name]
        rule = show_rule(norm)
        conduct = words.grounds(circuit.act_of(name))
        if ruling.status == "violated" and norm.by:
            degree = words.degree(norm.by)
            pricing = f"its weight, {show_number(norm.weight)}, times its degree: {degree}"
    accepting, rejecting = _witness_extensions(name, debate, trace)
    return Explanation(
        name=name,
        ruling=ruling,
        rule=rule,
        conduct=conduct,
        pricing=pricing,
        debate=debate,
        dropped_attacks=tuple(dropped_attacks(trace, debate)),
        def_by=_def_by(name, debate),
        not_def=_not_def(name, debate),
        semantics=program.semantics,
        missing=_missing_readings(name, trace) if ruling and ruling.unknown else (),
        limits=tuple(_find_limits(debate, trace, words)),
        accepting=accepting,
        rejecting=rejecting,
        step=_describe_step(trace),
        duties=tuple(MomentWords(trace).duties(name)),
        trace=trace,
    )


def _describe_step(trace: Trace) -> str | None:
    """Say which step this is, as in `step 3 of case 17, at 11:34`; or None if it is no step."""
    if trace.past is None:
        return None
    program, now = trace.program, trace.past.now
    case = ", ".join(
        typed(program.inputs[name]).show(trace.facts[name]) for name in program.timeline.case
    )
    step = f"step {now.step} of case {case}" if case else f"step {now.step}"
    if now.time is not None:
        return f"{step}, {MomentWords(trace).at(now)}"
    return f"{step} (row {now.row})" if now.row else step


def _missing_readings(norm: str, trace: Trace) -> tuple[str, ...]:
    """Name the unknown inputs and doubted terms that leave a norm marked unknown.

    An expression that is unknown though all its names are known, such as a division by zero, is
    given whole.
    """
    doubted = trace.past.doubted if trace.past else frozenset()
    missing: list[str] = []
    for expr in _unknown_expressions(norm, trace, doubted):
        lacking = []
        for text, name in names_in(expr).items():
            if isinstance(name, Recalled):
                if text in doubted:
                    lacking.append(show(name))
            elif trace.facts[text] is None:
                lacking.append(text)
        missing += lacking or [show(expr)]
    return tuple(dict.fromkeys(missing))


def _unknown_expressions(norm: str, trace: Trace, doubted: frozenset[str]) -> list[Expr]:
    """Return the conditions, keys of duties and degree that are unknown and bear on a norm.

    `doubted` names the terms that a missing reading at an earlier step could change.
    """
    # A recalled name with no term is the state of a norm's duties, which no user has written.
    exprs = [
        expr for expr in trace.unknown_atoms(norm) if not isinstance(expr, Recalled) or expr.term
    ]
    if duties := trace.circuit.deadlines.get(norm):
        stories = trace.past.duties[norm] if trace.past else []
        if not any(story.in_doubt and story.status == "violated" for story in stories):
            keys = names_in(*duties.key_values)
            exprs += (key for text, key in keys.items() if trace.facts[text] is None)
    degree = trace.program.norms[norm].by
    if degree and (is_nan(trace.number(degree)) or not doubted.isdisjoint(names_in(degree))):
        exprs.append(degree)
    return exprs


def _find_limits(debate: dict[str, Point], trace: Trace, words: ConditionWords) -> Iterable[Limit]:
    """Yield the attacks in a debate by present permissions that do not cover this situation."""
    for edge in trace.program.edges:
        if not edge.guard or edge.target not in debate:
            continue
        both_present = "absent" not in (trace.label(edge.source), trace.label(edge.target))
        if both_present and not trace.counts(edge.source, edge.target):
            permission = trace.circuit.node(trace.circuit.nodes[edge.source])
            permits = show(trace.program.norms[edge.source].conduct)
            yield Limit(edge.source, edge.target, permits, words.grounds(*permission.conduct))


def _witness_extensions(
    name: str, debate: dict[str, Point], trace: Trace
) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """Return a preferred extension that has this node, and one that does not.

    Either is None if there is none. Both are None unless preferred semantics leaves it undecided.
    """
    if trace.program.semantics != "preferred" or debate[name].label != "undecided":
        return None, None

    def in_order(extension: Container[str] | None) -> tuple[str, ...] | None:
        if extension is None:
            return None
        return tuple(member for member in debate if member in extension)

    framework = framework_of(trace, debate)
    accepting = framework.credulous(name, "preferred").witness
    rejecting = framework.sceptical(name, "preferred").witness
    return in_order(accepting), in_order(rejecting)


def _make_point(name: str, trace: Trace, words: ConditionWords) -> Point:
    """Describe one node of a debate.

    A node has a *trigger*, the condition of its `when`, for each line that declares it.
    """
    program, circuit = trace.program, trace.circuit
    node = circuit.node(circuit.nodes[name])
    text = program.text(name)
    stakeholders = program.declarers(name)
    true_triggers = [trigger for trigger in node.triggers if trace.truth(trigger)]
    unknown_triggers = [trigger for trigger in node.triggers if trace.truth(trigger) is None]
    if true_triggers and len(program.arguments.get(name, ())) > 1:
        # Of several declarations, credit only those that raise the argument here.
        declarations = zip(program.arguments[name], node.triggers, strict=True)
        raising = [line for line, trigger in declarations if trace.truth(trigger)]
        text = next((line.text for line in raising if line.text), text)
        stakeholders = list(dict.fromkeys(line.stakeholder for line in raising if line.stakeholder))
    attackers = (circuit.node(vertex).name for vertex in node.attackers)
    return Point(
        kind=_kind_of(node.modality),
        text=text,
        stakeholders=tuple(stakeholders),
        label=trace.label(name),
        override=trace.overrides.get(name),
        grounds=words.grounds(*(true_triggers or unknown_triggers or node.triggers)),
        attackers=tuple(
            attacker
            for attacker in attackers
            if trace.label(attacker) == "absent" or trace.counts(attacker, name)
        ),
        supporters=tuple(circuit.node(vertex).name for vertex in node.supporters),
    )


def _kind_of(modality: str | None) -> Literal["norm", "permission", "argument"]:
    if modality is None:
        return "argument"
    return "permission" if modality == "permit" else "norm"


def _def_by(name: str, debate: dict[str, Point]) -> tuple[str, ...]:
    """Return the accepted nodes that defend this one, directly or not, itself included."""
    paths = _attack_paths(name, debate, lambda point, attacks: point.label != "absent")
    return tuple(node for node, attacks in paths if not attacks and debate[node].label == "in")


def _not_def(name: str, debate: dict[str, Point]) -> tuple[str, ...]:
    """Return a node's attackers, direct or not, but none that is `out` or lies behind one."""

    def is_followed(point: Point, attacks: bool) -> bool:
        return point.label != "absent" and not (attacks and point.label == "out")

    return tuple(node for node, attacks in _attack_paths(name, debate, is_followed) if attacks)


def _attack_paths(
    name: str, debate: dict[str, Point], is_followed: Callable[[Point, bool], bool]
) -> Iterable[tuple[str, bool]]:
    """Walk back along attacks from a node, and return each node reached, with whether it attacks.

    A node attacks this one if the path between them has an odd length, and defends it if the length
    is even; it can do both. The walk enters a node only if `is_followed(point, attacks)`.
    """

    def attackers(step: tuple[str, bool]) -> Iterable[tuple[str, bool]]:
        target, attacks = step
        for attacker in debate[target].attackers:
            if is_followed(debate[attacker], not attacks):
                yield attacker, not attacks

    return reachable([(name, False)] if debate[name].label != "absent" else [], attackers)
