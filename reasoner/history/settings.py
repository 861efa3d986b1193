"""Settings for an event log: the present time, the order of its rows, and its cases' names."""

from typing import Literal, NamedTuple

from norms_dsl.diagnostics import NormError, listing

ORDERS = ("oldest-first", "newest-first")

# What becomes of two texts in `case` that differ only in letter case: an error, two cases, or one.
Groups = Literal["strict", "exact", "loose"]


class LogSettings(NamedTuple):
    """How to audit an event log.

    Attributes:
        now: The time as of which to judge it. Later rows are left out, and each case is moved on to
            it. By default, it is the log's latest time.
        closed: Whether the cases are complete, so that their open duties are missed.
        exact_groups: Whether `case` and `per` keep apart texts that differ in letter case or outer
            spaces.
        loose_groups: Whether `case` takes such texts to be one. With neither, they are an error.
        order: `"oldest-first"` or `"newest-first"`, which says how to read a case's rows that have
            equal times. By default, the log must show that wherever it matters.
    """

    now: object = None
    closed: bool = False
    exact_groups: bool = False
    loose_groups: bool = False
    order: str | None = None

    @property
    def groups(self) -> Groups:
        """How texts that differ only in letter case are treated when they name cases."""
        return groups_for(self.exact_groups, self.loose_groups)

    def check(self) -> None:
        """Raise `NormError` if the settings contradict each other, or `order` is not an order."""
        groups_for(self.exact_groups, self.loose_groups)
        if self.order not in (None, *ORDERS):
            raise NormError(f"`{self.order}` is not an order", f"write {listing(ORDERS, 'or')}")


def groups_for(exact: bool, loose: bool) -> Groups:
    """Combine the settings `exact_groups` and `loose_groups` into one mode.

    Raises:
        NormError: If both are set.
    """
    if exact and loose:
        raise NormError("`--exact-groups` and `--loose-groups` do not go together", "choose one")
    if exact:
        return "exact"
    return "loose" if loose else "strict"
