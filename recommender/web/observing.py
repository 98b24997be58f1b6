"""A log line and Prometheus figures for every request."""

import logging
import os
import re
import secrets
import time
from collections.abc import Iterator

from flask import Response, g, request
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from structlog.contextvars import bind_contextvars, clear_contextvars

from recommender.errors import Unavailable
from recommender.services.operations.status import health
from recommender.services.service import Service
from recommender.services.worker.loop import HANDLERS
from recommender.storage.workers import living_workers
from recommender.web.access import HEALTH

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

log = logging.getLogger(__name__)


class Observer(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        # Several web processes count in shared files, so that each can answer for all.
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        own = None if shared else self._registry
        labels = ["method", "route", "recommender"]
        self._requests = Counter(
            "linkwright_requests", "Requests answered.", [*labels, "status"], registry=own
        )
        self._seconds = Histogram(
            "linkwright_request_seconds", "Time to answer.", labels, buckets=_SECONDS, registry=own
        )
        self._partial = Counter(
            "linkwright_partial_predictions",
            "Predictions that ran out of time before the end of the text.",
            ["recommender"],
            registry=own,
        )
        (MultiProcessCollector if shared else ProcessCollector)(registry=self._registry)
        self._registry.register(self)

    def begin(self) -> None:
        g.started = time.monotonic()
        offered = request.headers.get("X-Request-Id", "")
        g.request_id = (
            offered if re.fullmatch(r"[\w.-]{1,64}", offered, re.A) else secrets.token_hex(6)
        )
        bind_contextvars(request_id=g.request_id)

    def end(self, response: Response) -> Response:
        seconds = time.monotonic() - g.started
        # Only configured names are recorded: a path or query may hold a token or a mention.
        route = request.url_rule.rule if request.url_rule else "unknown"
        method = request.method if request.url_rule else "other"
        name = (request.view_args or {}).get("recommender", "")
        name = name if name in self._service.recommenders else ""
        self._requests.labels(method, route, name, response.status_code).inc()
        self._seconds.labels(method, route, name).observe(seconds)
        if g.get("partial"):
            self._partial.labels(name).inc()
        routine = request.method == "GET" and response.status_code < 400
        log.log(
            logging.DEBUG if request.endpoint == HEALTH or (routine and not name) else logging.INFO,
            "request",
            extra={
                "method": method,
                "route": route.replace("<recommender>", name or "<recommender>"),
                "status": response.status_code,
                "ms": round(seconds * 1000),
                "bytes": request.content_length or 0,
            },
        )
        response.headers["X-Request-Id"] = g.request_id
        clear_contextvars()
        return response

    def report(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        service = self._service
        healthy = health(service).status == "ok"
        yield GaugeMetricFamily("linkwright_healthy", "1 if /health says ok.", healthy)

        states = {name: service.catalog.status(name) for name in service.settings.knowledge_bases}
        for suffix, meaning, field in (
            ("entities", "Entities in the index.", "entities"),
            ("last_sync_timestamp_seconds", "When it was last read.", "last_sync"),
            ("degraded", "1 while its source fails.", "degraded"),
        ):
            family = GaugeMetricFamily(f"linkwright_kb_{suffix}", meaning, labels=["kb"])
            for name, state in states.items():
                family.add_metric([name], float(getattr(state, field) or 0))
            yield family

        try:
            with service.database.read() as connection:
                workers = sum(worker.refits for worker in living_workers(connection))
            backlog = dict.fromkeys(HANDLERS, 0) | service.jobs.backlog()
        except Unavailable:
            return
        yield GaugeMetricFamily("linkwright_workers", "Workers that refit models.", workers)
        family = GaugeMetricFamily("linkwright_jobs_pending", "Unfinished jobs.", labels=["lane"])
        for lane, count in backlog.items():
            family.add_metric([lane], count)
        yield family
