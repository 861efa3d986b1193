"""What the user has entered. The page keeps it, and sends it with each request.

Rules have a *history* if they have a deadline or look back. They then judge a *case*, a sequence of
steps.
"""

from dataclasses import dataclass, field

Texts = dict[str, str]  # by input, the text in its control; it is empty for unknown

MOST_STEPS = 500


@dataclass
class State:
    """The facts on the page, and which part of them is in view.

    Attributes:
        steps: The facts of each step. Rules with no history have one, and so has a table's row.
        place: The step whose controls are shown, from 0.
        is_ended: Whether the last step's case ends after it.
        row: The table's row that the facts came from, from 1; or None if they are the user's own.
        norm: The norm that the user has chosen to have explained.
        gap: How much later than the last step a new one is.
    """

    steps: list[Texts] = field(default_factory=list)
    place: int = 0
    is_ended: bool = False
    row: int | None = None
    norm: str | None = None
    gap: str = "1 day"

    @property
    def texts(self) -> Texts:
        """The facts of the step in view."""
        return self.steps[self.place]

    def start_again(self, steps: list[Texts], row: int | None = None) -> None:
        """Replace all the steps, and put the last in view."""
        self.steps, self.place, self.row, self.is_ended = steps, len(steps) - 1, row, False
