"""The earlier home of a name that other packages still import."""

from rankwise.forecast.stage import Describer

__all__ = ["Describer"]
