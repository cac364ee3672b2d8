"""What lists are for, the folds that judge them, and the search of settings."""

from rankwise.tasks.folds import Fold, UserFold
from rankwise.tasks.queries import JudgedQueries, QueryFold
from rankwise.tasks.random import RandomShare
from rankwise.tasks.task import Task
from rankwise.tasks.timed import NextStep, TimeWindow
from rankwise.tasks.training import TrainingFold, TrainingSet

__all__ = [
    "Fold",
    "JudgedQueries",
    "NextStep",
    "QueryFold",
    "RandomShare",
    "Task",
    "TimeWindow",
    "TrainingFold",
    "TrainingSet",
    "UserFold",
]
