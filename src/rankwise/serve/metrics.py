"""What `/metrics` shows to Prometheus. No label ever holds text from a request."""

import os
import time
from collections.abc import Collection, Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rankwise.serve.answers import Answer
from rankwise.serve.guards import path_of
from rankwise.serve.service import Slot

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10]
_TENTHS = [tenth / 10 for tenth in range(11)]


class Metrics:
    """The counts of one application.

    Where PROMETHEUS_MULTIPROC_DIR names a folder, they are summed over the processes that share it.
    """

    def __init__(self, slot: Slot) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_ModelCollector(slot))
        own: CollectorRegistry | None = self.registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
            own = None

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"rankwise_{name}", meaning, labels, registry=own)

        def histogram(name: str, meaning: str, label: str, buckets: list[float]) -> Histogram:
            return Histogram(f"rankwise_{name}", meaning, [label], buckets=buckets, registry=own)

        # Finding a series by its labels costs more than counting in it, hence the caches.
        self._requests = cache(counter("requests", "Requests answered.", "route", "status").labels)
        self._errors = counter("errors", "Requests refused or failed.", "route", "fault").labels
        self._seconds = cache(
            histogram("request_duration_seconds", "Time to answer.", "route", _SECONDS).labels
        )
        self._forecasts = cache(
            histogram("forecast", "Forecasts given.", "measure", _TENTHS).labels
        )
        self._lists = counter("lists", "Lists served.")
        self._arm_lists = cache(counter("arm_lists", "Lists served by each arm.", "arm").labels)
        self._unknown_users = counter("unknown_users", "Lists for a user that the model lacks.")
        self._short_lists = counter("short_lists", "Lists with fewer items than were asked for.")
        self.log_failures = counter("log_failures", "Answers that could not be written to the log.")

    def count_request(self, route: str, status: int, seconds: float) -> None:
        """Count one request, by its route's path and its HTTP status."""
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)
        if status >= 400:
            self._errors(route, "client" if status < 500 else "server").inc()

    def count_lists(self, answer: Answer) -> None:
        """Count the lists of one answer, and what is notable about each."""
        self._lists.inc(len(answer.lists))
        for served in answer.lists:
            if served.get("unknown_user"):
                self._unknown_users.inc()
            if "arm" in served:
                self._arm_lists(served["arm"]).inc()
            if served.get("short"):
                self._short_lists.inc()
            for forecast in served["forecasts"]:
                self._forecasts(forecast["measure"]).observe(forecast["forecast"])

    def text(self) -> bytes:
        """Return every metric in Prometheus's text format."""
        return generate_latest(self.registry)


class CountRequests:
    """Middleware that counts and times requests. Any path that is no route counts as `other`."""

    def __init__(self, app: ASGIApp, metrics: Metrics, paths: Collection[str]) -> None:
        self.app, self.metrics, self.paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path, start, status = path_of(scope), time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            route = path if path in self.paths else "other"
            self.metrics.count_request(route, status, time.perf_counter() - start)


class _ModelCollector(Collector):
    """What every worker knows alike, and so is read at the scrape and not summed."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot

    def collect(self) -> Iterator[Metric]:
        release, reloads = self.slot.service.release, self.slot.reloads
        info = GaugeMetricFamily("rankwise_model_info", "The model in use.", labels=["model"])
        info.add_metric([release.name], 1)
        yield info
        age = time.time() - release.written_at
        yield GaugeMetricFamily("rankwise_model_age_seconds", "Time since it was written.", age)
        tries = CounterMetricFamily("rankwise_reloads", "New files tried.", labels=["outcome"])
        tries.add_metric(["swapped"], reloads.swapped)
        tries.add_metric(["failed"], reloads.failed)
        yield tries
        stale = reloads.error is not None
        yield GaugeMetricFamily("rankwise_reload_failing", "1 if the last one failed.", stale)
