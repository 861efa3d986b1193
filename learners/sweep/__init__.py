from learners.sweep.runner import sweep

__all__ = ["sweep"]
