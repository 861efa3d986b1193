"""A norm's saved duties, carried over to the norm of the same name in edited rules."""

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
from reasoner.history.operators.window import Saved
from reasoner.history.plan import Plan

_NO_KEY = ""  # the definition of a key with no parts, which every duty has


class _Remembered(NamedTuple):
    """The definition of each of the `keys` and the `spellings` that a norm's duties remember.

    `unknown` has the reading of each spelling that is not known.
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
        """Why the duties in these books cannot go on, if they cannot."""
        if self._norm not in self._new.rules:
            return "the rules no longer have a deadline of that name"
        old, new = self._old.rules[self._norm], self._new.rules[self._norm]
        if _kind(old.deadline) != _kind(new.deadline):
            return f"its deadline was {_kind(old.deadline)}, and is now {_kind(new.deadline)}"
        if new.can_pause and not self._counts_alike:
            return "its deadline is now counted in another way, so a pause could not move theirs"
        fields = (fields for book in books.values() for fields, *_ in book["duties"])
        duties = (load_duty(Book(None, []), own) for own in fields)
        if not new.can_pause and any(duty.pauses.since is not None for duty in duties):
            return "some are paused, and it no longer has a `paused while` to end that"
        return None

    @property
    def _counts_alike(self) -> bool:
        old, new = (plan.rules[self._norm].deadline.span for plan in (self._old, self._new))
        return (old.measure, old.rounding) == (new.measure, new.rounding)

    def book(self, saved: Saved, steps: int) -> Saved:
        """A book of a case that has had so many `steps`."""
        duties, rule = [], self._new.rules[self._norm]
        for fields, is_open, is_missed, is_possible in saved["duties"]:
            self._rewrite(duty := load_duty(Book(None, []), fields))
            duty.in_doubt |= rule.doubts_origin(duty.keys)
            is_possible |= is_open and duty.in_doubt
            duties.append((save_duty(duty), is_open, is_missed, is_possible))
        last = saved["last"] if self._has_same_matches else None
        return saved | {"duties": duties, "steps": steps, "last": last}

    def _rewrite(self, duty: Duty) -> None:
        rule = self._new.rules[self._norm]
        duty.keys = self._keys(duty.keys) if rule.has_keys else None
        if not self._counts_alike:
            duty.amount, duty.pauses = rule.deadline.length, NO_PAUSES
        if duty.origin:
            duty.origin.keys = duty.keys

    def _keys(self, old: Keys | None) -> Keys:
        """A key that the old rules did not remember is unknown."""
        old = old or Keys((), 0, (), 0, ())
        known = {_NO_KEY: ((), 0)} | {
            definition: (key, old.earlier_doubted >> place & 1)
            for place, (definition, key) in enumerate(
                zip(self._before.keys, old.earlier, strict=False)
            )
        }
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
    if deadline.is_on_clock:
        return "on the clock"
    return "`before` or `eventually`" if deadline.steps is None else "in steps"


def _remembered(plan: Plan, norm: str) -> _Remembered:
    """A norm remembers the keys of all its family, which is a norm with its repairs."""
    program, origins = plan.engine.program, plan.rules[norm].origins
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
    """The form in which an earlier key is kept depends on the kind of the present one too."""
    if not matching.earlier:
        return _NO_KEY
    program, kinds = plan.engine.program, []
    for side in (side for side in matching.present if not isinstance(side, int)):
        declared = declaration_of(side, program.inputs)
        kinds.append((kind_of(side, program.inputs), declared and list(declared.choices)))
    return definition_of(matching.earlier, program) + repr(kinds)


def _matches(plan: Plan, norm: str) -> list[object]:
    program, matchings = plan.engine.program, plan.engine.circuit.deadlines[norm].all_matches
    sides = [(definition_of([*x.earlier, *x.present], program), x.is_across) for x in matchings]
    return [len(plan.rules[norm].matches), *sides]
