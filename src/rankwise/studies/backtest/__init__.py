"""Several models, each judged on several past windows of a log."""

from rankwise.studies.backtest.study import backtest

__all__ = ["backtest"]
