"""The comparison of ways to make lists diverse."""

from rankwise.research.diversity_study.study import study_diversity

__all__ = ["study_diversity"]
