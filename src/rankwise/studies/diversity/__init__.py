"""The comparison of ways to make lists diverse."""

from rankwise.studies.diversity.study import study_diversity

__all__ = ["study_diversity"]
