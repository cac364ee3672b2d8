"""Several models, each judged on several past windows of a log."""

from rankwise.backtesting.study import backtest

__all__ = ["backtest"]
