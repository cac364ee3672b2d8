"""Hyperband, for any objective and for rankers and recommenders."""

from rankwise.tuning.models import tune

__all__ = ["tune"]
