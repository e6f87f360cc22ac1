"""What Prometheus reads. Labels are routes as declared, never paths as asked, which hold ids."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from fastid.api.index import Index

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKETS_S = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, index: Index) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge("fastid_records", "Records in the index.", registry=registry).set_function(index.__len__)
        self.commits = Counter("fastid_commits", "Changes that this service has made.", registry=registry)
        labels = "route", "status"
        seconds = Histogram(
            "fastid_request_seconds", "Time to answer.", labels, registry=registry, buckets=_BUCKETS_S
        )
        self.timer = cache(seconds.labels)  # by route and status

    def text(self) -> bytes:
        return generate_latest(self._registry)
