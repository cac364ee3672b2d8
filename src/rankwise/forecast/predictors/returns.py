"""The earlier home of a name that other packages still import."""

from rankwise.forecast.users.returns import chances_of_return

__all__ = ["chances_of_return"]
