"""Models on `Documents`."""

from rankwise.rankers.base import Ranker
from rankwise.rankers.lambdamart import LambdaMART

RANKERS: dict[str, type[Ranker]] = {"lambdamart": LambdaMART}

__all__ = ["RANKERS", "LambdaMART", "Ranker"]
