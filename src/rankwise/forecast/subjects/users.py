"""The earlier home of a name that other packages still import."""

from rankwise.forecast.users.subject import UserSubject

__all__ = ["UserSubject"]
