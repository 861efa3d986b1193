"""Carries a norm's saved duties over to the norm of the same name in edited rules.

A *plan* is a compiled set of rules, and a *book* holds one case's duties. A duty remembers *keys*,
the normalised values by which a `per` matches steps with it, and *spellings*, the same values as
they are shown to users. Each plan orders those in its own way, so they are paired up by their
*definitions*: texts that are equal if two expressions compute the same thing.

A duty's `Keys.earlier` has its keys, and `earlier_doubted` has a bit for each that is unknown or in
doubt. A norm shares one list of them, its `origins`, with its *repairs*, the norms whose duties
open when its own are missed. A *possible* duty is one that might be open, had no reading been
missing. A deadline's `span` is its way of counting, and a duty's `amount` is its length in that
unit.
"""

from typing import NamedTuple

from norms_dsl.circuit import Matching
from norms_dsl.circuit.history import definition_of
from norms_dsl.syntax.kinds import declaration_of, kind_of
from reasoner.core.inputs.kinds import typed
from reasoner.history.duties.ledger import NO_PAUSES, Book, Duty
from reasoner.history.duties.rule import Deadline, Keys
from reasoner.history.duties.saving import load_duty, save_duty
from reasoner.history.duties.shown_keys import key_inputs
from reasoner.history.expressions import Value
from reasoner.history.keys import Key
from reasoner.history.operators.window import Saved
from reasoner.history.plan import Plan

_NO_KEY = ""  # the definition of a key with no parts, which every duty has


class _Remembered(NamedTuple):
    """What a norm's duties remember under one plan.

    Attributes:
        keys: The definition of each key.
        spellings: The definition of each spelling.
        unknown: For each spelling, the reading that stands for unknown.
    """

    keys: list[str]
    spellings: list[str]
    unknown: list[Value]


class Carrier:
    """Rewrites the books of one `norm`, from an `old` plan's form into a `new` one's."""

    def __init__(self, old: Plan, new: Plan, norm: str) -> None:
        self._old, self._new, self._norm = old, new, norm
        if norm in new.rules:
            self._before, self._after = _remembered(old, norm), _remembered(new, norm)
            self._has_same_matches = _matches(old, norm) == _matches(new, norm)

    def obstacle(self, books: Saved) -> str | None:
        """Return why the duties in these saved books cannot go on, or None if they can."""
        if self._norm not in self._new.rules:
            return "the rules no longer have a deadline of that name"
        old, new = self._old.rules[self._norm], self._new.rules[self._norm]
        if _kind(old.deadline) != _kind(new.deadline):
            return f"its deadline was {_kind(old.deadline)}, and is now {_kind(new.deadline)}"
        if new.can_pause and not self._counts_alike:
            return "its deadline is now counted in another way, so a pause could not move theirs"
        saved = (fields for book in books.values() for fields, *_ in book["duties"])
        duties = (load_duty(Book(None, []), fields) for fields in saved)
        if not new.can_pause and any(duty.pauses.since is not None for duty in duties):
            return "some are paused, and it no longer has a `paused while` to end that"
        return None

    @property
    def _counts_alike(self) -> bool:
        """Whether the old and the new deadline have the same unit and the same rounding."""
        old, new = (plan.rules[self._norm].deadline.span for plan in (self._old, self._new))
        return (old.measure, old.rounding) == (new.measure, new.rounding)

    def book(self, saved: Saved, steps: int) -> Saved:
        """Convert a saved book to the new plan's form. `steps` is how many its case has had.

        A duty that lacks a key which the new rules use is put in doubt.
        """
        rule = self._new.rules[self._norm]
        duties = []
        for fields, is_open, is_missed, is_possible in saved["duties"]:
            duty = load_duty(Book(None, []), fields)
            self._rewrite(duty)
            duty.in_doubt |= rule.doubts_origin(duty.keys)
            is_possible |= is_open and duty.in_doubt
            duties.append((save_duty(duty), is_open, is_missed, is_possible))
        last = saved["last"] if self._has_same_matches else None
        return saved | {"duties": duties, "steps": steps, "last": last}

    def _rewrite(self, duty: Duty) -> None:
        """Give a duty its keys in the new form, and reset its count if that is made differently.

        Its deadline stays as it was.
        """
        rule = self._new.rules[self._norm]
        duty.keys = self._keys(duty.keys) if rule.has_keys else None
        if not self._counts_alike:
            duty.amount, duty.pauses = rule.deadline.length, NO_PAUSES
        if duty.origin:
            duty.origin.keys = duty.keys

    def _keys(self, old: Keys | None) -> Keys:
        """Put a duty's keys in the new plan's order. One that it did not remember is unknown."""
        old = old or Keys(present=(), doubted=0, earlier=(), earlier_doubted=0, spellings=())
        # By definition, each key and whether it is unknown or in doubt.
        known: dict[str, tuple[Key, int]] = {_NO_KEY: ((), 0)}
        for place, (definition, key) in enumerate(
            zip(self._before.keys, old.earlier, strict=False)
        ):
            known[definition] = key, old.earlier_doubted >> place & 1
        keys = [known.get(definition, (None, 1)) for definition in self._after.keys]
        spelt = dict(zip(self._before.spellings, old.spellings, strict=False))
        return Keys(
            present=(),
            doubted=0,
            earlier=tuple(key for key, _ in keys),
            earlier_doubted=sum(is_doubted << place for place, (_, is_doubted) in enumerate(keys)),
            spellings=tuple(map(spelt.get, self._after.spellings, self._after.unknown)),
        )


def keys_are_lost(old: Plan, new: Plan, norm: str) -> bool:
    """Whether the new rules go by a key that the old ones did not remember for a norm's duties."""
    return not {_NO_KEY, *_remembered(old, norm).keys}.issuperset(_remembered(new, norm).keys)


def _kind(deadline: Deadline) -> str:
    """Name the kind of a deadline, as a message gives it. Duties cannot change kinds."""
    if deadline.is_on_clock:
        return "on the clock"
    return "`before` or `eventually`" if deadline.steps is None else "in steps"


def _remembered(plan: Plan, norm: str) -> _Remembered:
    """Describe what a norm's duties remember, which it shares with its chain of repairs."""
    program = plan.engine.program
    origins = plan.rules[norm].origins
    keys, spellings = len(origins.keys), len(origins.spellings)
    found = _Remembered([""] * keys, [""] * spellings, [None] * spellings)
    for rule in (rule for rule in plan.rules.values() if rule.origins is origins):
        matchings = plan.engine.circuit.deadlines[rule.norm].all_matches
        for matching, match in zip(matchings, rule.all_matches, strict=True):
            found.keys[match.place] = _key_definition(plan, matching)
        for part, (shown, input) in enumerate(
            zip(rule.shown_key, key_inputs(program, rule), strict=True)
        ):
            found.spellings[shown.place] = definition_of([matchings[0].earlier[part]], program)
            found.unknown[shown.place] = typed(input).unknown
    return found


def _key_definition(plan: Plan, matching: Matching) -> str:
    """Return the definition of a match's earlier key.

    It includes the kinds of the present key, since those decide how the earlier one is normalised.
    """
    if not matching.earlier:
        return _NO_KEY
    program = plan.engine.program
    kinds = []
    for side in (side for side in matching.present if not isinstance(side, int)):
        declared = declaration_of(side, program.inputs)
        kinds.append((kind_of(side, program.inputs), declared and list(declared.choices)))
    return definition_of(matching.earlier, program) + repr(kinds)


def _matches(plan: Plan, norm: str) -> list[object]:
    """Describe a norm's matches, so that two plans give equal results if those are the same."""
    program = plan.engine.program
    matchings = plan.engine.circuit.deadlines[norm].all_matches
    sides = [
        (definition_of([*match.earlier, *match.present], program), match.is_across)
        for match in matchings
    ]
    return [len(plan.rules[norm].matches), *sides]
