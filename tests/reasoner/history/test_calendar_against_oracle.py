"""Deadlines, windows and arithmetic on the calendar, against independent counts."""

import copy
import pickle
import random
from datetime import UTC, datetime, time, timedelta

import pandas as pd
import pytest
from dateutil.relativedelta import relativedelta

from reasoner import Judge
from tests.calendar_oracle import MICROSECOND, MINUTE, random_setting, random_span, random_times
from tests.conftest import seeds
from tests.reasoner.history.test_against_oracle import in_parts

HEAD = "input c: id \n input at: time \n case c \n clock at \n"


def utc(moment):
    """Python never takes a local time in a repeated hour for equal to a time of another zone."""
    return moment.astimezone(UTC)


@pytest.mark.parametrize("seed", seeds(30))
def test_forwards_and_backwards(seed, tmp_path):
    rng = random.Random(seed)
    (calendar, near), (amount, unit) = random_setting(rng), random_span(rng)
    rounding = rng.choice([None, None, "day", "working day"])
    span = f"{amount} {unit}"
    judge = Judge.from_text(
        f"{HEAD}{calendar.text()}input asked, done \n"
        f"norm forwards: oblige done within {span} when asked \n"
        f"norm backwards: oblige once(asked within {span}) when done \n"
        f"norm back_rounded: oblige once(asked within {span} rounded up to a {rounding or 'day'}) "
        "when done \n"
        f"norm old_enough: oblige once(asked within {span} to 2 years) when done \n"
        f"norm rounded: oblige done within {span} rounded up to a {rounding or 'day'} when asked"
    )
    rows, expected, dues = [], [], {}
    for number, start in enumerate(random_times(rng, near, 8)):
        due = calendar.deadline(start, amount, unit)
        rounded = calendar.rounded(due, rounding or "day")
        for late in -1, 0, 1:
            case = f"{number} {late}"
            dues |= {("forwards", case): due, ("rounded", case): rounded}
            rows.append({"c": case, "at": start, "asked": True, "done": False})
            rows.append({"c": case, "at": due + late * MICROSECOND, "asked": False, "done": True})
            is_past_rounded = due + late * MICROSECOND > rounded
            expected.append((late > 0, late > 0, late < 0, is_past_rounded, is_past_rounded))

    monitor, live = judge.monitor(), []
    names = "forwards", "backwards", "old_enough", "rounded", "back_rounded"
    for row in rows[::2]:
        monitor(row)
    assert {(duty.norm, duty.case): utc(duty.due) for duty in monitor.duties} == dues
    for verdict in map(monitor, rows[1::2]):
        live.append(tuple(name in verdict.violations for name in names))
    assert live == expected

    frame = pd.DataFrame(rows)
    found = judge.audit(frame)[[f"status.{name}" for name in names]][1::2] == "violated"
    assert list(found.itertuples(index=False, name=None)) == expected
    judge.summarise(frame, duties=tmp_path / "duties.parquet")
    table = pd.read_parquet(tmp_path / "duties.parquet")
    assert {(x.norm, x.c): utc(x.due.to_pydatetime()) for x in table.itertuples()} == dues


TERMS = {
    "count(a {})": len,
    "sum(x when a {})": sum,
    "distinct(x when a {})": lambda values: len(set(values)),
    "highest(x when a {})": lambda values: max(values, default=None),
    "lowest(x when a {})": lambda values: min(values, default=None),
    "last(x when a {})": lambda values: values[-1] if values else None,
}


@pytest.mark.parametrize("seed", seeds(20))
def test_windows_whose_steps_leave_out_of_order(seed, monkeypatch):
    rng = random.Random(seed)
    (calendar, near), (most, unit) = random_setting(rng), random_span(rng)
    if seed % 3 == 0:
        near, most, unit = datetime(2026, 1, 28, tzinfo=UTC), rng.choice([1, 3]), "months"
    least = rng.choice([0, 0, 1, most])
    has_since, match = rng.random() < 0.3, rng.choice(["", "", "per k", "per k across cases"])
    rounding = rng.choice([None, None, None, "day", "working day"])
    window = f"within {least} to {most} {unit} {f'rounded up to a {rounding}' * bool(rounding)} "
    window += f"{'since b' * has_since} {match}"
    norms = (
        f"norm n{n}: forbid true by {term.format(window)} + 100" for n, term in enumerate(TERMS)
    )
    judge = Judge.from_text(
        f"{HEAD}{calendar.text()}input a, b \n input x: number \n input k: id \n" + "\n".join(norms)
    )

    starts = random_times(rng, near, 14)
    ends = [calendar.deadline(x, n, unit) for x in starts for n in {least, most} if n]
    ends += (calendar.rounded(end, rounding) for end in ends[::3] if rounding)
    times = sorted(
        starts + [end + rng.choice([0, 0, 1]) * MINUTE * 15 for end in ends if end.second == 0]
    )
    times = sorted(times + [end + rng.choice([0, 1]) * MICROSECOND for end in ends if end.second])
    rows = [
        {"c": rng.choice("AAB"), "k": rng.choice("ppq"), "at": at, "x": rng.randrange(20) / 4}
        | {"a": at in starts and rng.random() < 0.8, "b": rng.random() < 0.05}
        for at in times
    ]
    stays = {
        at: (
            calendar.deadline(at, least, unit) if least else at,
            calendar.rounded(calendar.deadline(at, most, unit), rounding),
        )
        for at in starts
    }

    def expected(place):
        row = rows[place]
        alike = ["k"] * bool(match) + ["c"] * ("across" not in match)
        seen = [x for x in rows[: place + 1] if all(x[name] == row[name] for name in alike)]
        first = max((n for n, x in enumerate(seen) if has_since and x["b"]), default=0)
        inside = [
            x["x"]
            for x in seen[first:]
            if x["a"] and stays[x["at"]][0] <= row["at"] <= stays[x["at"]][1]
        ]
        return [1 if (value := term(inside)) is None else value + 100 for term in TERMS.values()]

    monitor, costs = judge.monitor(), list(map(expected, range(len(rows))))
    for place, row in enumerate(rows):
        if place % 9 == 8:
            monitor = pickle.loads(pickle.dumps(monitor)) if place == 17 else copy.copy(monitor)
        monitor.peek(row | {"at": row["at"] + timedelta(days=1), "a": True, "b": False})
        assert [ruling.cost for ruling in monitor(row).norms.values()] == costs[place]
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 1)
    monkeypatch.setattr("reasoner.audit.run.read_chunks", in_parts(rng.choice([2, 7, 100])))
    frame, columns = pd.DataFrame(rows), [f"cost.n{n}" for n in range(len(TERMS))]
    assert judge.audit(frame)[columns].to_numpy().tolist() == costs
    for place in rng.sample(range(len(rows)), 3):
        replayed = judge.replay(frame, place + 1).verdict
        assert [ruling.cost for ruling in replayed.norms.values()] == costs[place]


@pytest.mark.parametrize("seed", seeds(30))
def test_pauses(seed, tmp_path):
    rng = random.Random(seed)
    calendar, near = random_setting(rng)
    amount, unit = rng.choice(
        [(4, "working hours"), (9, "working hours"), (2, "days"), (1, "months")]
    )
    rounding = rng.choice([None, None, "day", "working day"])
    rounded = f"rounded up to a {rounding}" if rounding else ""
    judge = Judge.from_text(
        f"{HEAD}{calendar.text()}input opened, held \n"
        f"norm n: oblige false within {amount} {unit} {rounded} when opened paused while held"
    )
    times = random_times(rng, near, 7)
    rows = [{"c": "A", "at": at, "opened": False, "held": rng.random() < 0.5} for at in times]
    rows[0]["opened"], rows[-1]["held"] = True, False

    end, since, monitor = calendar.deadline(times[0], amount, unit), None, judge.monitor()
    due = calendar.rounded(end, rounding)
    for row in rows:
        if since is None and row["at"] > due:
            break
        if row["held"]:
            since = since or row["at"]
        elif since:
            if unit == "working hours":
                end = calendar.after_working_minutes(
                    end, calendar.working_minutes(since, row["at"])
                )
            else:
                end += row["at"] - since
            due, since = max(calendar.rounded(end, rounding), row["at"]), None
        monitor(row)
        monitor = copy.copy(monitor)
        (duty,) = monitor.duties
        assert (duty.due and utc(duty.due), duty.paused and utc(duty.paused)) == (
            (None, since) if since else (due, None)
        )
        assert str(monitor.explain("n"))
    assert not monitor.advance(due)
    assert len(monitor.advance(due + MICROSECOND)) == 1
    judge.summarise(pd.DataFrame(rows), duties=tmp_path / "duties.parquet")
    assert utc(pd.read_parquet(tmp_path / "duties.parquet")["due"][0].to_pydatetime()) == due


@pytest.mark.parametrize("seed", seeds(20))
def test_expressions(seed):
    rng = random.Random(seed)
    calendar, near = random_setting(rng)
    months, days = rng.choice([1, 1, 6, 12, 13]), rng.choice([1, 7, 30])
    period = relativedelta(months=months)

    def day(moment):
        return calendar.local(moment).date()

    def wall_clock(moment):
        wall = datetime.combine(day(moment), time(7, 30))
        return calendar.latest(wall)

    values = {
        f"t + {months} months": lambda t: calendar.latest(calendar.local(t) + period),
        f"t - {months} months": lambda t: calendar.latest(calendar.local(t) - period),
        f"d + {months} months - {days} days": lambda t: day(t) + period - timedelta(days),
        "d + 450 minutes": wall_clock,
        "d - 2024-01-01": lambda t: day(t) - datetime(2024, 1, 1).date(),
        "weekday(d)": lambda t: day(t).isoweekday(),
    }
    kinds = "time", "time", "date", "time", "duration", "number"
    lines = ["input t: time", "input d: date", "input at_work, on_a_working_day"]
    for n, (text, kind) in enumerate(zip(values, kinds, strict=True)):
        lines += f"input v{n}: {kind}", f"norm n{n}: oblige {text} == v{n}"
    lines += (
        "norm same_day: oblige t == d and not t > d",
        "norm work: oblige (working(t) implies at_work) and (at_work implies working(t))",
    )
    lines.append(
        "norm day: oblige (working(d) implies on_a_working_day) "
        "and (on_a_working_day implies working(d))"
    )
    judge = Judge.from_text(calendar.text() + "\n".join(lines))
    rows = [
        {"t": t, "d": t, "at_work": calendar.is_working(t)}
        | {"on_a_working_day": calendar.is_working_day(day(t))}
        | {f"v{n}": value(t) for n, value in enumerate(values.values())}
        for t in random_times(rng, near, 30)
    ]
    assert [judge(row).violations for row in rows] == [()] * len(rows)
    assert not judge.audit(pd.DataFrame(rows))["total_cost"].any()
    assert all(str(judge.explain(name, rows[0])) for name in judge.program.norms)


@pytest.mark.parametrize("seed", seeds(12))
def test_a_clock_of_dates_agrees_with_one_of_midnights_in_utc(seed):
    rng = random.Random(seed)
    calendar, near = random_setting(rng)
    span = rng.choice(["3 days", "1 month", "4 working days", "1 week"])
    rounding = rng.choice(["", "rounded up to a working day"])
    rules = (
        "input c: id \n case c \n clock at \n input a, b \n input due: date \n"
        f"norm n: oblige b within {span} {rounding} when a \n norm m: oblige b by due when a \n"
        f"norm back: forbid count(a within 2 days to {span}) > 0 \n"
    )
    by_date = Judge.from_text(f"{calendar.text()}input at: date \n{rules}")
    calendar.zone = "UTC"
    by_time = Judge.from_text(f"{calendar.text()}input at: time \n{rules}")
    days = sorted(near.date() + timedelta(rng.randrange(45)) for _ in range(40))
    rows = [
        {"c": rng.choice("AB"), "at": day, "due": day + timedelta(rng.randrange(-1, 5))}
        | {"a": rng.random() < 0.3, "b": rng.random() < 0.2}
        for day in days
    ]
    assert list(map(by_date.monitor(), rows)) == list(map(by_time.monitor(), rows))
    frame = pd.DataFrame(rows)
    assert by_date.audit(frame).equals(by_time.audit(frame))
