"""The search among a million invented firms, beside an exact top k by sparse TF-IDF in SciPy.

    python -m bench.firms CLINIC_TASK CLINIC_INDEX [--firms 1000000] [--queries 5000]

The peer weighs the names' letter trigrams, and its time leaves out building its matrix. It answers a part of
the queries, as it is slow. Both sides have one thread. The clinic's lookups are for comparison. Prints JSON.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import fastid
from bench.running import records_of, seconds_of, show
from fastid.firms import make_firms

_PEER_QUERIES, _AT_ONCE, _LOOKUPS = 300, 20, 2000


def peer_seconds(names: list[str], asked: list[str], k: int) -> float:
    """For one query."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    by_gram = vectorizer.fit_transform(names).T.tocsr()

    def search() -> None:
        for start in range(0, len(asked), _AT_ONCE):
            for row in vectorizer.transform(asked[start : start + _AT_ONCE]) @ by_gram:
                np.argpartition(-row.data, min(k, row.nnz - 1))

    return seconds_of(search) / len(asked)


def median_lookup(index: fastid.Index, queries: list[dict[str, str]]) -> float:
    index.match(queries)  # The pages are then mapped.
    return statistics.median(seconds_of(index.identify, query) for query in queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--firms", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=5000)
    args = parser.parse_args()
    tables = make_firms(args.firms, args.queries, 2000)
    index, queries = fastid.Index.build(tables["registry"], train=tables["train"]), tables["queries"]
    f1 = fastid.evaluate(index.match(queries), tables["truth"])["f1"]
    ours = seconds_of(index.match, queries, threads=1) / len(queries)
    names, asked = (tables[name]["company"].to_pylist() for name in ("registry", "queries"))
    theirs = peer_seconds(names, asked[:_PEER_QUERIES], index.model.k)
    show({"f1": f1, "query_ms": 1e3 * ours, "peer_ms": 1e3 * theirs, "times_as_fast": theirs / ours})
    firm = median_lookup(index, queries[:_LOOKUPS].to_pylist())
    person = median_lookup(fastid.Index.open(args.index), records_of(args.task / "queries.csv", _LOOKUPS))
    show({"lookup_ms": 1e3 * firm, "clinic_lookup_ms": 1e3 * person, "times_as_long": firm / person})


if __name__ == "__main__":
    main()
