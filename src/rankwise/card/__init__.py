"""Judging a model beside the obvious baselines, before it is shipped."""

from rankwise.card.rankers import judge_ranker
from rankwise.card.recommenders import judge_recommender
from rankwise.card.verdict import Verdict

__all__ = ["Verdict", "judge_ranker", "judge_recommender"]
