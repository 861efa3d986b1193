"""Reading one situation from the command line.

A *situation* is the facts of one moment. They come from words such as `speed=30`, from a JSON file,
or from a row of a table. An *override* switches a norm on or off. If the rules have a *history*,
that is, they look back or have deadlines, the table's earlier rows are replayed first.
"""

import json
import unicodedata
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click

from norms_cli.options import common
from norms_cli.options.declaring import CommandFunction, bundle, option
from norms_cli.terminal import progress_bar
from norms_dsl import Program
from norms_dsl.diagnostics import reason
from norms_dsl.loader import MAX_BYTES
from norms_dsl.numbers import read_number
from norms_dsl.syntax.expressions import TIME_KINDS
from norms_dsl.syntax.kinds import show_kind
from norms_dsl.text_files import read_text
from reasoner import FactError, Judge
from reasoner.core.inputs.facts import find_input
from reasoner.core.inputs.kinds import FlagInput, typed
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.core.trace import Trace
from reasoner.history.settings import LogSettings

if TYPE_CHECKING:
    from reasoner import Monitor
    from reasoner.history.log.replay import Replayed


Value = TypeVar("Value")


class Situation(NamedTuple):
    """The facts and overrides that a command line states."""

    words: Sequence[str]
    facts_file: str | None
    table: Sequence[str]
    row: int | None
    override_words: Sequence[str]
    reading: common.Reading
    log: LogSettings

    @property
    def is_stated(self) -> bool:
        """Whether the command line gives any facts or overrides at all."""
        return bool(self.words or self.facts_file or self.table or self.override_words)

    def decide(self, judge: Judge) -> "tuple[Trace, Monitor | None]":
        """Judge the situation. A row's facts are amended by the file's, and those by the words.

        Returns:
            The trace, which is the verdict with its reasons. For a row under rules with a history,
            also the monitor as it was before that row; else None.
        """
        overrides = self.overrides()
        if judge.has_history and self._has_row():
            replayed = self._replayed(judge, self._facts(judge), overrides)
            return replayed.trace, replayed.before
        facts, _ = self.gather(judge)
        return judge.trace(facts, overrides), None

    def gather(
        self, judge: Judge, open_inputs: Container[str] = ()
    ) -> "tuple[dict[str, object], Judge | Monitor]":
        """Collect the facts from the row, the file and the words.

        Args:
            judge: The rules.
            open_inputs: Inputs that the caller will fill in, and so the table need not have.

        Returns:
            The facts, and what is to judge them. That is `judge`; or for a row under rules with a
            history, the monitor as it was before that row.
        """
        facts = self._facts(judge)
        if not self._has_row():
            return facts, judge
        if judge.has_history:
            replayed = self._replayed(judge, facts, self.overrides())
            return {
                name: replayed.trace.facts[name] for name in judge.program.inputs
            }, replayed.before

        from reasoner.tables.cells import read_facts

        wanted = [input for name, input in judge.program.inputs.items() if name not in open_inputs]
        (row_facts,) = read_facts(self.reading.table(self.table), wanted, self.row)
        return row_facts | facts, judge

    def _has_row(self) -> bool:
        """Whether a table's row is given. `--table` or `--row` alone is a usage error."""
        if bool(self.table) != bool(self.row):
            raise click.UsageError("--table and --row go together")
        return bool(self.table)

    def _replayed(
        self, judge: Judge, facts: dict[str, object], overrides: dict[str, str]
    ) -> "Replayed":
        """Replay the table up to the row, and judge that row as amended by `facts`."""
        table = self.reading.table(self.table)
        with progress_bar("replaying"):
            return judge.replay(table, self.row or 1, facts, overrides, **self.log._asdict())

    def _facts(self, judge: Judge) -> dict[str, object]:
        """Return the facts of the JSON file, amended by those of the words."""
        facts: dict[str, object] = {}
        if self.facts_file is not None:
            facts |= as_facts(read_json(self.facts_file), f"`{self.facts_file}`")
        facts |= _without_conflicts([_fact(word, judge.program) for word in self.words])
        return self.with_times_read(facts, judge.program)

    def with_times_read(self, facts: dict[str, object], program: Program) -> dict[str, object]:
        """The facts with their times and durations read as `--dates` and `--time-format` say."""
        if not (self.reading.dates or self.reading.time_format) and program.timeline.zone == "UTC":
            return facts
        facts = dict(facts)
        formats = TimeFormats(self.reading.time_format)
        for name, value in facts.items():
            input = find_input(name, program)
            if input.kind in TIME_KINDS and value is not None:
                reader = typed(input)
                reader.expect(self.reading.dates, formats)
                facts[name] = reader.to_python(reader.from_value(value))
        return facts

    def overrides(self) -> dict[str, str]:
        """Return the `--override NORM=on|off` options, as a setting for each norm."""
        pairs = []
        for word in self.override_words:
            name, equals, setting = unicodedata.normalize("NFC", word).rpartition("=")
            if not equals:
                raise FactError(
                    f"`{word}` is not an override", f"write `{word}=on` or `{word}=off`"
                )
            pairs.append((name.strip(), setting.strip().lower()))
        return _without_conflicts(pairs)


_stated = bundle(
    "situation",
    Situation,
    click.argument("words", metavar="[FACT]...", nargs=-1),
    option("--facts FILE.json", "Read facts from a file.", to="facts_file"),
    option("--table TABLE...", "Read facts from a table's files or folder, with --row."),
    option("--row N", "The row, from 1.", click.IntRange(1)),
    option(
        "--override NORM=on|off...", "Switch a norm on or off, as an operator.", to="override_words"
    ),
)


def situation_options(command: CommandFunction) -> CommandFunction:
    """Add the options that state a situation. The command gets them as `situation`."""
    return common.reading(common.log(_stated(command)))


def _without_conflicts(pairs: Sequence[tuple[str, Value]]) -> dict[str, Value]:
    """Make a dictionary of the pairs. A name may come twice only with the same value."""
    mapping: dict[str, Value] = {}
    for name, value in pairs:
        if mapping.setdefault(name, value) is not value and mapping[name] != value:
            raise FactError(f"`{name}` is given twice, with different values")
    return mapping


def read_json(path: str) -> object:
    """A JSON file, with its numbers exact. A key may come twice only with the same value."""
    text = read_text(path, MAX_BYTES)
    try:
        return json.loads(text, object_pairs_hook=_without_conflicts, parse_float=read_number)
    except FactError as error:
        raise FactError(f"{path}: {error.message}") from None
    except (ValueError, RecursionError) as error:
        raise FactError(f"`{path}` is not JSON: {reason(error)}") from None


def as_facts(facts: object, origin: str) -> dict[str, object]:
    """Return a JSON value as facts. It must be an object, or a list of the flags that are true.

    `origin` says where the value came from, for the error message.
    """
    if isinstance(facts, list) and all(isinstance(flag, str) for flag in facts):
        return dict.fromkeys(facts, True)
    if not isinstance(facts, dict):
        help = 'write one object, as in `{"stopped": true, "speed": 0}`'
        raise FactError(f"{origin} does not hold a mapping of facts", help)
    return facts


def _fact(word: str, program: Program) -> tuple[str, object]:
    """Parse a word, `flag` or `name=value`, into an input's name and its value.

    A name may itself hold a `=`, so the word is split after the longest name that is an input.
    """
    if word in program.inputs or "=" not in word:
        input = find_input(word, program)
        if not isinstance(typed(input), FlagInput):
            raise FactError(f"`{word}` is {show_kind(input.kind)}", f"give it as `{word}=VALUE`")
        return input.name, True
    splits = [(word[:at], word[at + 1 :]) for at, char in enumerate(word) if char == "="]
    name, text = next((split for split in splits[::-1] if split[0] in program.inputs), splits[0])
    input = find_input(name if name in program.inputs else name.strip(), program)
    return input.name, typed(input).from_text(text)
