"""`dedupe` on two Dask workers of one thread, beside one process on two threads.

    python -m bench.scale_out TABLE... [--model MODEL]

Each table is a file or a folder, with no column of entities. The scheduler and the workers run on loopback.
`client_mb` is the peak memory of the command that waits for them. Prints JSON.
"""

import argparse
import filecmp
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

from bench.running import run_fastid, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    options = ["--model", given.model] if given.model else []
    quiet = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", silence_logs=50, **quiet
        ) as cluster,
        TemporaryDirectory() as folder,
    ):
        here, there = Path(folder, "here.csv"), Path(folder, "there.csv")
        for table in given.tables:
            alone = run_fastid("dedupe", table, "-o", here, "--threads", 2, *options)
            spread = run_fastid(
                "dedupe", table, "-o", there, "--scheduler", cluster.scheduler_address, *options
            )
            show(
                {
                    "table": table.name,
                    "alone_s": alone.seconds,
                    "alone_mb": alone.peak_mb,
                    "cluster_s": spread.seconds,
                    "client_mb": spread.peak_mb,
                    "ratio": spread.seconds / alone.seconds,
                    "same": filecmp.cmp(here, there, shallow=False),
                }
            )


if __name__ == "__main__":
    main()
