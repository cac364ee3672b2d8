"""The earlier home of a name that other packages still import."""

from rankwise.forecast.queries.subject import QuerySubject

__all__ = ["QuerySubject"]
