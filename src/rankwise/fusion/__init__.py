"""One run from several."""

from rankwise.fusion.fusing import fuse
from rankwise.fusion.learning import LearnedFusion, learn_fusion

__all__ = ["LearnedFusion", "fuse", "learn_fusion"]
