"""Whether a change paid: assigning users to arms, interleaving, and the analysis."""

from rankwise.experiments.analysis import experiment
from rankwise.experiments.result import Experiment

__all__ = ["Experiment", "experiment"]
