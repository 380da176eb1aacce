#!/usr/bin/env python3
"""Takes default runs in a row on the first GPU, and prints their times and how well they agree.

    bench/gpu/repeatability.py FOLDER [--runs 6] [--busy] [--baseline OLDER_ALLOCWATCH]

--busy keeps half of the CPUs busy meanwhile. --baseline takes a run with another executable before
and after, to compare the time with. The runs are exported to FOLDER/runs.json and
FOLDER/baseline.json. The exit status is 1 if a pair of runs is `slower`, `faster` or `failing`.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from checks import running


def ask(allocwatch: Path, store: Path, *arguments: str) -> Any:
    command = [str(allocwatch), *arguments, "--db", str(store), "--format", "json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def timed_run(label: str, allocwatch: Path, store: Path) -> Any:
    start = time.monotonic()
    [run] = ask(allocwatch, store, "run", "--gpus", "one")["runs"]
    seconds = time.monotonic() - start
    most = max(cell["process_count"] for cell in run["cells"])
    print(f"{label}: {run['state']} in {seconds:.2f} s, with up to {most} processes", flush=True)
    return run


def level(run: Any, series: str) -> float:
    return mean(math.log(cell["median_ns"]) for cell in run["cells"]
                if cell["series"] == series and cell["phase"] == "cycle")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--allocwatch", type=Path, default="build/allocwatch")
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--busy", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True)
    store, baseline_store = options.folder / "runs.db", options.folder / "baseline.db"

    with ExitStack() as load:
        for _ in range(len(os.sched_getaffinity(0)) // 2 if options.busy else 0):
            load.enter_context(running(sys.executable, "-c", "while True: pass"))
        if options.baseline:
            timed_run("baseline", options.baseline, baseline_store)
        runs = [timed_run("run", options.allocwatch, store) for _ in range(options.runs)]
        if options.baseline:
            timed_run("baseline", options.baseline, baseline_store)

    for allocwatch, source in ((options.allocwatch, store), (options.baseline, baseline_store)):
        if allocwatch:
            source.with_suffix(".json").write_text(json.dumps(ask(allocwatch, source, "export")))
    for series in ("device", "pinned", "opencl", "host"):
        print(f"{series}: deviation between runs {stdev(level(run, series) for run in runs):.1%}")
    verdicts = Counter(ask(options.allocwatch, store, "compare", a["id"], b["id"])["verdict"]
                       for a, b in combinations(runs, 2))
    print("pairs:", dict(verdicts))
    return 0 if set(verdicts) <= {"same", "inconclusive"} else 1


if __name__ == "__main__":
    sys.exit(main())
