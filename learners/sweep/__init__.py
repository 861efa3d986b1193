"""Sweeps: running one function for many settings and seeds.

`runner` shares the runs out among workers, and `folder` saves their results.
"""

from learners.sweep.runner import sweep

__all__ = ["sweep"]
