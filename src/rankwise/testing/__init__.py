"""What every recommender promises, as checks that you can run on your own. It needs no pytest."""

from rankwise.testing.checks import CHECKS
from rankwise.testing.subject import ContractError, Subject
from rankwise.testing.suite import check_recommender

__all__ = ["CHECKS", "ContractError", "Subject", "check_recommender"]
