"""Builds a stream's *findings*: a JSON record of each violation, missed duty or norm in doubt.

A *duty* is one instance of a norm with a deadline. Its `key` is the value of its norm's `per`, and
its `origin` is when the missed duty that it repairs opened. A norm is *in doubt* if a missing
reading or a tie could be hiding a violation.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from reasoner.core.verdict import Verdict
from reasoner.explain.moments import plain_value
from reasoner.history.monitor.monitor import Duty, Monitor

Finding = dict[str, object]

_PENDING_IN_DOUBT = {"status": "pending", "kept": None, "unknown": True, "cost": 0.0}


def of_step(monitor: Monitor, facts: Mapping[str, object], verdict: Verdict) -> list[Finding]:
    """Return the findings of the step that a monitor has just taken, with these facts and verdict.

    There is one for each duty that it missed, and one for each other norm that is violated or in
    doubt.
    """
    label = [plain_value(facts.get(name, False)) for name in monitor.program.timeline.case]
    case = label if len(label) > 1 else next(iter(label), None)
    findings: list[Finding] = []
    for name in dict.fromkeys([*verdict.violations, *verdict.in_doubt]):
        ruling = verdict[name]
        if ruling.has_deadline and (missed := monitor.missed(name)):
            findings += (of_missed(duty) | {"case": case} for duty in missed)
            if ruling.unknown and not any(duty.in_doubt for duty in missed):  # but another duty is
                findings.append({"norm": name, "case": case, **_PENDING_IN_DOUBT})
        else:
            findings.append({"norm": name, "case": case, **ruling.to_dict()})
    return findings


def of_missed(duty: Duty) -> Finding:
    """Return the finding for a missed duty."""
    finding: Finding = {
        "norm": duty.norm,
        "case": plain_value(duty.case),
        "status": "violated",
        "kept": False,
        "unknown": duty.in_doubt,
        "cost": duty.cost,
        "opened": plain_value(duty.opened),
        "due": plain_value(duty.due),
    }
    if duty.key is not None:
        finding["key"] = plain_value(duty.key)
    if duty.origin is not None:
        finding["origin"] = plain_value(duty.origin)
    return finding


def with_ids(findings: Iterable[Finding], line: int, steps: int, event: str) -> Iterable[Finding]:
    """Yield the findings of one line, each with the `line` number and an id added.

    An id is a digest of what was found, of the text of the `event` that showed it, if any, and of
    how many `steps` the monitor had taken. So the same events give the same ids, however often it
    is restarted on the way.
    """
    times = Counter[str]()
    for finding in findings:
        text = ascii(finding)
        times[text] += 1  # so that equal findings get different ids
        digest = blake2b(f"{steps} {times[text]} {text} {event!a}".encode(), digest_size=12)
        yield {"line": line, **finding, "id": digest.hexdigest()}
