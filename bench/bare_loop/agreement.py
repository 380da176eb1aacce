#!/usr/bin/env python3
"""Runs allocwatch and the bare loop in turns on the first GPU, and prints how well they agree.

    cmake --build build --target allocwatch bare_loop
    bench/bare_loop/agreement.py [--rounds 8] [--series device pinned ...]

A round is one process of each, over the same sizes in the same order with the same iterations.
A cell's figure is the median of its processes' medians. It is "close" within 3% or 1 us of the
loop's, and "in spread" within the range of the loop's own processes. The exit status is 1 if a
cell is neither, or if the device sweep takes more than 1.25 times the loop's wall time.
"""

import argparse
import csv
import io
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from statistics import median

# A bare pool, copy or startup would bring its variants along, so each spells out a default.
ALONE = {"pool": "pool,threshold=0", "copy": "copy,memory=pageable",
         "startup": "startup,api=driver"}
SERIES = """device pinned registered managed pool pool,threshold=unlimited vmm opencl host copy
    copy,memory=pinned device,api=runtime pinned,api=runtime startup startup,api=runtime
    startup,api=opencl""".split()

Cell = tuple[str, int]
Samples = dict[Cell, list[int]]


def run(*command: str) -> tuple[str, float]:
    """Returns what the command printed, and its wall time in seconds."""
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout, time.monotonic() - start


def run_allocwatch(options: argparse.Namespace, series: str,
                   processes: int) -> tuple[Samples, dict[Cell, int], float]:
    """Returns the first process's samples and warm-up counts by (phase, bytes), and the time."""
    with tempfile.TemporaryDirectory() as folder:
        store = ["--db", folder + "/runs.db"]
        _, seconds = run(options.allocwatch, "run", *store, "--gpus", "one",
                         "--probe", ALONE.get(series, series), "--processes", str(processes))
        text, _ = run(options.allocwatch, "export", *store, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    samples: Samples = defaultdict(list)
    warmup: dict[Cell, int] = defaultdict(int)
    for row in rows:
        if row["process"] == rows[0]["process"]:
            cell = row["phase"], int(row["bytes"])
            samples[cell].append(int(row["ns"]))
            warmup[cell] += row["warmup"] in ("1", "true")
    return samples, warmup, seconds


def run_loop(options: argparse.Namespace, series: str, like: Samples) -> tuple[Samples, float]:
    """Runs one process of the loop with the iterations found in the samples `like`."""
    sizes = {size: len(values) for (_, size), values in like.items()}
    text, seconds = run(options.loop, series, *(f"{size}:{n}" for size, n in sizes.items()))
    samples: Samples = defaultdict(list)
    for phase, size, ns in csv.reader(io.StringIO(text)):
        samples[phase, int(size)].append(int(ns))
    if not samples:
        sys.exit(f"the bare loop does not cover {series}")
    return samples, seconds


def compare_figures(options: argparse.Namespace, series: str) -> bool:
    ours: dict[Cell, list[float]] = defaultdict(list)
    theirs: dict[Cell, list[float]] = defaultdict(list)
    for _ in range(options.rounds):
        samples, warmup, _ = run_allocwatch(options, series, 1)
        for cell, values in run_loop(options, series, samples)[0].items():
            theirs[cell].append(median(values[warmup[cell]:]))
            ours[cell].append(median(samples[cell][warmup[cell]:]))
    close, in_spread, apart, ratios = 0, 0, [], []
    for cell, loop in theirs.items():
        a, b = median(ours[cell]), median(loop)
        ratios.append(a / b)
        if abs(a - b) <= max(0.03 * b, 1000):
            close += 1
        elif abs(a - b) <= max(loop) - min(loop):
            in_spread += 1
        else:
            apart.append(f"  {cell[0]} at {cell[1]} B: {a:.0f} ns against {b:.0f} "
                         f"({min(loop):.0f} to {max(loop):.0f})")
    print(f"{series:26}{len(theirs):6}{close:7}{in_spread:11}{len(apart):7}{median(ratios):14.3f}",
          *apart, sep="\n", flush=True)
    return not apart


def compare_wall_time(options: argparse.Namespace) -> bool:
    ours, theirs = [], []
    for _ in range(options.wall_rounds):
        samples, _, seconds = run_allocwatch(options, "device", 8)
        ours.append(seconds)
        theirs.append(sum(run_loop(options, "device", samples)[1] for _ in range(8)))
    ratio = median(ours) / median(theirs)
    print(f"run --probe device: {median(ours):.2f} s; 8 bare loops: {median(theirs):.2f} s; "
          f"ratio {ratio:.2f}")
    return ratio <= 1.25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--allocwatch", default="build/allocwatch")
    parser.add_argument("--loop", default="build/bench/bare-loop")
    parser.add_argument("--series", nargs="*", default=SERIES)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--wall-rounds", type=int, default=3)
    options = parser.parse_args()
    results = [compare_wall_time(options)] if options.wall_rounds > 0 else []
    print(f"{'series':26}{'cells':>6}{'close':>7}{'in spread':>11}{'apart':>7}{'median ratio':>14}")
    results += [compare_figures(options, series) for series in options.series]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
