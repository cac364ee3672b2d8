"""Whether today's lists look like training's, and whether their forecasts still hold."""

from rankwise.monitoring.checking import monitor
from rankwise.monitoring.result import Monitoring
from rankwise.monitoring.served import read_served_log

__all__ = ["Monitoring", "monitor", "read_served_log"]
