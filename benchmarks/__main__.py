"""``python -m benchmarks [SUITE]... [--data NAME]... [--only WORD] [--older FOLDER]``."""

import argparse
import importlib
import os
import platform
from pathlib import Path

SUITES = (
    "peers",
    "backbones",
    "maps",
    "instructions",
    "startup",
    "everything",
    "reading",
    "graphs",
    "files",
    "explorer",
    "cluster",
    "accuracy",
    "dated",
    "content",
    "scale",
    "shapes",
    "release",
    "netflix",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["peers"], help=f"of: {', '.join(SUITES)}")
    parser.add_argument("--data", action="append", help="a data set; by default all of the suite's")
    parser.add_argument("--only", default="", help="only the cases whose name holds this word")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--older", type=Path, help="an older checkout, for the suite release")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()}; choose from {', '.join(SUITES)}")
    # Before any library reads them, so that every side gets the same threads.
    for variable in ("SIMNET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(options.threads)
    print(f"{platform.machine()}, {options.threads} threads, Python {platform.python_version()}")
    for suite in options.suites:
        print(f"\n## {suite}\n")
        importlib.import_module(f"benchmarks.{suite}").run(options)


if __name__ == "__main__":
    main()
