"""What an operator waits for in a large index: a day's changes beside a whole export, and one person.

    python -m bench.operating TASK INDEX

TASK is a clinic from bench.make_people, and INDEX is built from it. A backup of it takes the day's feed:
the first 10,000 queries. Prints JSON.
"""

import argparse
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import fastid
from bench.running import records_of, run_fastid, seconds_of, show

_A_DAY, _LOOKUPS = 10_000, 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("index", type=Path)
    args = parser.parse_args()
    feed = records_of(args.task / "queries.csv", _A_DAY)
    with TemporaryDirectory() as folder:
        fastid.Index.open(args.index).backup(path := f"{folder}/index")
        index, out = fastid.Index.open(path), f"{folder}/out.csv"
        index.resolve(feed, "day")
        commands = (["changes", path, "--since", 1], ["export", path, "--people"])
        changes, export = (run_fastid(*words, "-o", out).seconds for words in commands)
        show({"changes_s": changes, "export_s": export, "share": changes / export})
        changes, export = seconds_of(index.changes, 1), seconds_of(index.export, people=True)
        show({"changes_call_s": changes, "export_call_s": export, "share": changes / export})
        asked = feed[:_LOOKUPS]
        lookup = statistics.median(seconds_of(index.identify, query) for query in asked)
        person = statistics.median(seconds_of(index.person, f"day:{query['id']}") for query in asked)
        show({"person_ms": 1e3 * person, "lookup_ms": 1e3 * lookup, "lookups": person / lookup})


if __name__ == "__main__":
    main()
