"""Converts a norm's duties to plain data and back, for snapshots and pickles.

A *book* holds the duties of one norm in one case. The layouts here are part of the stored format.

The *ledger* holds all of a norm's books. A *possible* duty is one that might be open, had no
reading been missing. A book's `news` is bits for the report on its case's next step. Its `last` is
the `Hearing` and the keys of that case's last step, and a hearing is saved as `said`, the bytes of
the step's conditions and labels. A duty's `origin` is the missed duty from which a repair stems.
"""

from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.ledger import Book, Duty, Ledger, Pauses
from reasoner.history.duties.rule import Keys
from reasoner.history.operators.window import Saved


def save_book(book: Book) -> Saved:
    """Return a book as a dict. Each duty comes with whether it is open, missed and possible."""
    duties = sorted({*book.open, *book.missed, *book.possible}, key=lambda duty: duty.serial)
    missed = set(book.missed)
    return {
        "duties": [
            (save_duty(duty), duty in book.open, duty in missed, duty in book.possible)
            for duty in duties
        ],
        "news": book.news,
        "steps": book.steps,
        "last": book.last and (book.last[0].said, book.last[1] and tuple(book.last[1])),
    }


def load_book(ledger: Ledger, book: Book, saved: Saved) -> None:
    """Fill a new, empty book of a ledger with what `save_book` returned."""
    for fields, is_open, is_missed, is_possible in saved["duties"]:
        duty = load_duty(book, fields)
        if is_open:
            ledger.add(duty)
        elif is_missed:
            ledger.add_missed(duty)
        else:
            ledger.schedule(duty)
        if is_possible:
            ledger.add_possible(duty)
    book.news, book.steps = saved["news"], saved["steps"]
    if saved["last"]:
        said, keys = saved["last"]
        book.last = Hearing(said), keys and Keys(*keys)


def save_duty(duty: Duty) -> Saved:
    """Return a duty as a tuple, without its book and without how it ended."""
    return (
        duty.due,
        duty.step,
        duty.clock,
        duty.row,
        duty.keys and tuple(duty.keys),
        duty.origin and save_duty(duty.origin),
        duty.in_doubt,
        duty.amount,
        tuple(duty.pauses),
    )


def load_duty(book: Book, saved: Saved) -> Duty:
    """Rebuild a duty of this book from what `save_duty` returned. It is not entered as open."""
    due, step, clock, row, keys, origin, in_doubt, amount, pauses = saved
    duty = Duty(book, due, step, clock, row, keys and Keys(*keys), amount)
    duty.pauses = Pauses(*pauses)
    duty.origin = origin and load_duty(book, origin)
    duty.in_doubt = in_doubt
    return duty
