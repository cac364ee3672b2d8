"""Whether today's lists look like training's, and whether their forecasts still hold."""

from rankwise.studies.monitoring.checking import monitor
from rankwise.studies.monitoring.result import Monitoring
from rankwise.studies.monitoring.served import read_served_log

__all__ = ["Monitoring", "monitor", "read_served_log"]
