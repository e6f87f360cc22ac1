"""Times `import fastid` beside `import numpy`, each in fresh interpreters: python bench/import_time.py

The best of several runs counts. It exits with 1 if `import fastid` takes over twice as long.
"""

import subprocess
import sys

STATEMENTS = ("import numpy", "import fastid", "import fastid.distances", "from fastid import Index")
SCRIPT = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


def seconds(statement: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT.format(statement)]))


def main() -> int:
    runs = [[seconds(statement) for statement in STATEMENTS] for _ in range(9)]
    best = [min(column) for column in zip(*runs, strict=True)]
    print("| Statement | ms | Ratio to NumPy |\n|---|---|---|")
    for statement, taken in zip(STATEMENTS, best, strict=True):
        print(f"| `{statement}` | {taken * 1000:.1f} | {taken / best[0]:.2f} |")
    return int(best[1] > 2 * best[0])


if __name__ == "__main__":
    raise SystemExit(main())
