"""Times the search of invented embeddings against NumPy: python -m bench.papers.vectors OUT

Run it with OPENBLAS_NUM_THREADS=1, so that both have one thread.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fastid.fields.samples import ColumnSample
from fastid.fields.schema import Schema
from fastid.fields.vector import VectorField
from fastid.search.exact import Retriever
from fastid.search.hashed import approximately
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import with_prototypes_if_they_pay
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid_ext.text.records import Records

NOISE = 0.6  # how far a second photograph strays, against the spread of people


def embeddings(n_rows: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """Every direction varies alike, which is the hardest case for a filter."""
    return rng.standard_normal((n_rows, length), np.float32)


def _records(field: VectorField, vectors: np.ndarray) -> Records:
    scaled = (vectors * field.projection).astype("<f4")
    return Records.from_cells([c for n, v in enumerate(scaled) for c in (v.tobytes(), b"%d" % n, b"")], 3)


def _milliseconds(work: Callable[[], object], n_queries: int) -> str:
    start = time.thread_time()
    work()
    return f"{1000 * (time.thread_time() - start) / n_queries:.2f}"


def measure(n_records: int, length: int, n_queries: int) -> list[str]:
    rng = np.random.default_rng(0)
    stored, asked = embeddings(n_records, length, rng), embeddings(n_queries, length, rng)
    n_members = n_queries * 7 // 10
    asked[:n_members] = stored[:n_members] + NOISE * asked[:n_members]
    field = VectorField.fit(ColumnSample("face", [" ".join(map(str, vector)) for vector in stored[:500]]))
    metric = Metric(Schema([field]), np.append(np.arange(15) / 14, [2 / 14, 1])[None], np.array([[14.0**2]]))
    limits, queries = Limits(10, 6.0, np.inf), _records(field, asked)
    segment = Segment.build(metric.fields, _records(field, stored))
    registry = Registry(metric.fields, [with_prototypes_if_they_pay(segment, metric)])
    exact, exhaustive = Retriever(metric, registry), Retriever(metric, registry, "exhaustive")
    hashed, halves = approximately(metric, registry, limits), np.square(stored).sum(axis=1) / 2
    n_found, n_asked = hashed.recall(queries, limits)
    return [
        str(length),
        _milliseconds(lambda: [(stored @ query - halves).argmax() for query in asked[:20]], 20),
        _milliseconds(lambda: (asked @ stored.T - halves).argmax(axis=1), n_queries),
        _milliseconds(lambda: exhaustive.search(queries.span(slice(0, 20)), limits), 20),
        _milliseconds(lambda: exact.search(queries, limits), n_queries),
        _milliseconds(lambda: hashed.search(queries, limits), n_queries),
        f"{n_found / n_asked:.3f}",
    ]


def run(out: Path, *, n_records: int = 100_000, n_queries: int = 500) -> None:
    """Write vectors.md into `out`."""
    rows = [
        ["Numbers", "NumPy, alone", "NumPy, in batch", "Exhaustive", "Exact", "Approximate", "Its recall"],
        ["---"] * 7,
        *(measure(n_records, length, n_queries) for length in (128, 512)),
    ]
    lines = [
        f"Milliseconds a query among {n_records:,} vectors.",
        "",
        *(f"| {' | '.join(r)} |" for r in rows),
    ]
    out.mkdir(parents=True, exist_ok=True)
    (out / "vectors.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write to")
    run(parser.parse_args().out)
