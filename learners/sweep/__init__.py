"""Many settings and seeds: `runner` shares the runs out, and `folder` keeps their results."""

from learners.sweep.runner import sweep

__all__ = ["sweep"]
