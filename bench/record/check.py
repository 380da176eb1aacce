"""Checks `allocwatch record` and `run --replay` on a real GPU, in about three minutes.

    cmake --build build --target allocwatch benchmarks
    python3 bench/record/check.py build

It needs PyTorch, CuPy, JAX and libcupti, which PyTorch brings. It checks counts and bytes against
CUPTI's in the same process, the saving that a replay predicts against the program's real gain
from a pool, that PyTorch with its cache gets no finding, and the time that recording adds.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

BUILD = Path(sys.argv[1]).resolve()
ALLOCWATCH = str(BUILD / "allocwatch")
TRAIN = [sys.executable, str(Path(__file__).resolve().with_name("train.py"))]
STATIC = [str(BUILD / "bench/static_runtime_loop")]
PROGRAMS = {"static": STATIC, "cupy": [*TRAIN, "cupy"], "torch": [*TRAIN, "torch"]}
MEMORY_CALL = re.compile(
    r"cuMem(Alloc.*|Free.*|Host(Alloc|Register|Unregister)|Create|Release|Map|Unmap|SetAccess"
    r"|Address(Reserve|Free)|PoolTrimTo)"
)
ROUNDS = 20
# Stands in a command for the CPU that it gets.
CPU = "{cpu}"
CALLS_PER_ROUND = 10_000


def run(command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, env=os.environ | variables, input="\n" * ROUNDS, capture_output=True, text=True,
        timeout=60, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr[-800:]}")
    return done


def recorded(command: list[str], file: str) -> list[str]:
    return [ALLOCWATCH, "record", "-o", file, "--", *command]


def explain(file: str) -> Any:
    return json.loads(run([ALLOCWATCH, "explain", file, "--format", "json"]).stdout)


def counts_equal_cupti(name: str, command: list[str]) -> bool:
    packages = Path(sysconfig.get_path("purelib"))
    folders = [str(path.parent) for path in packages.glob("nvidia/*/lib/libcupti.so*")]
    counts = Path(f"{name}.counts").resolve()
    run(
        recorded(command, "counted.alloc"),
        CUDA_INJECTION64_PATH=str(BUILD / "bench/libcupti_counts.so"),
        CUPTI_COUNTS=str(counts),
        LD_LIBRARY_PATH=":".join([*folders, os.environ.get("LD_LIBRARY_PATH", "")]),
    )
    theirs = {
        call: (int(count), int(size))
        for call, count, size in map(str.split, counts.read_text().splitlines())
        if MEMORY_CALL.fullmatch(call)
    }
    # CUPTI gives no size for a free.
    sized = {call for call, (_, size) in theirs.items() if size > 0}
    ours = {
        call["name"]: (call["count"], call["bytes"] if call["name"] in sized else 0)
        for call in explain("counted.alloc")["calls"]
    }
    print(f"  CUPTI {sorted(theirs.items())}")
    if ours != theirs:
        print(f"  ours  {sorted(ours.items())}")
    return bool(sized) and ours == theirs


def replay_predicts_gain(name: str, command: list[str]) -> bool:
    print(run(recorded(command, f"{name}.alloc")).stderr)
    replay = [ALLOCWATCH, "run", "--replay", f"{name}.alloc", "--processes", "4", "--db", "lab.db"]
    result = json.loads(run([*replay, "--format", "json"]).stdout)["replays"][0]
    print(run([ALLOCWATCH, "show", result["run"], "--db", "lab.db"]).stdout)
    pairs = paired_rounds(on_one_cpu(command), on_one_cpu([*command, "pool"]), 3)
    plain, pooled = (ROUNDS * statistics.median(side) for side in zip(*pairs))
    predicted, replayed = (result[key] / 1e9 for key in ("program_saving_ns", "saving_ns"))
    ratio = (plain - pooled) / predicted
    print(
        f"  the loop takes {plain:.3f} s, and {pooled:.3f} s with a pool; the replay itself saves "
        f"{replayed:.3f} s and predicts {predicted:.3f} s; real over predicted {ratio:.2f}"
    )
    return bool(1 / 1.5 <= ratio <= 1.5)


def cached_pytorch_has_no_finding() -> bool:
    print(run(recorded([*TRAIN, "torch", "pool"], "cached.alloc")).stderr)
    return not explain("cached.alloc")["findings"]


def paired_rounds(first: list[str], second: list[str], starts: int) -> list[tuple[float, float]]:
    """The seconds of rounds that the two commands took by turns, on one CPU.

    Other work on a host slows a core by half for a while, so only neighbouring rounds compare.
    Processes also differ from one start to the next, so both are started several times.
    """
    pairs = []
    cpus = sorted(os.sched_getaffinity(0))
    for start in range(starts):
        with ExitStack() as stack:
            sides = [
                stack.enter_context(subprocess.Popen(
                    [word.replace(CPU, str(cpus[-1 - start % len(cpus)])) for word in command],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
                for command in (first, second)
            ]
            for side in sides:
                take_round(side)
            for turn in range(ROUNDS):
                times = {side: take_round(side) for side in sides[:: 1 if turn % 2 else -1]}
                pairs.append((times[sides[0]], times[sides[1]]))
    return pairs


def take_round(process: subprocess.Popen[bytes]) -> float:
    assert process.stdin and process.stdout
    process.stdin.write(b"\n")
    process.stdin.flush()
    return float(process.stdout.readline())


def on_one_cpu(command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", CPU, *command]


def adds_under_a_microsecond() -> bool:
    command = on_one_cpu([*STATIC, "calls"])
    pairs = paired_rounds(command, recorded(command, "timed.alloc"), 5)
    added = statistics.median(after - before for before, after in pairs) / CALLS_PER_ROUND
    print(f"  {added * 1e9:.0f} ns a call")
    return added < 1e-6


def adds_under_two_percent(program: list[str], starts: int) -> bool:
    command = on_one_cpu(program)
    pairs = paired_rounds(command, recorded(command, "timed.alloc"), starts)
    shares = [after / before - 1 for before, after in pairs]
    each = (statistics.median(shares[at : at + ROUNDS]) for at in range(0, len(shares), ROUNDS))
    added = statistics.median(shares)
    print(f"  recording adds {added:+.1%}; by start:", *(f"{share:+.1%}" for share in each))
    return added < 0.02


def checks() -> dict[str, Callable[[], bool]]:
    listed: dict[str, Callable[[], bool]] = {}
    for name, command in PROGRAMS.items():
        listed[f"counts {name}"] = partial(counts_equal_cupti, name, command)
        listed[f"replay {name}"] = partial(replay_predicts_gain, name, command)
    listed["counts static-pool"] = partial(counts_equal_cupti, "pool", [*STATIC, "pool"])
    listed["no-finding torch"] = cached_pytorch_has_no_finding
    listed["overhead call"] = adds_under_a_microsecond
    for name, starts in (("static", 12), ("cupy", 12), ("torch", 6)):
        listed[f"overhead {name}"] = partial(adds_under_two_percent, PROGRAMS[name], starts)
    listed["counts jax"] = partial(counts_equal_cupti, "jax", [*TRAIN, "jax"])
    return listed


def main() -> int:
    """Further arguments choose the checks whose names hold one of them."""
    failures = 0
    for name, check in checks().items():
        if sys.argv[2:] and not any(word in name for word in sys.argv[2:]):
            continue
        start = time.monotonic()
        try:
            passed = check()
        except (RuntimeError, OSError, LookupError, ValueError, subprocess.TimeoutExpired) as error:
            print(f"  {error!r}")
            passed = False
        failures += not passed
        print(
            f"{'ok' if passed else 'FAILED'}: {name} ({time.monotonic() - start:.0f} s)", flush=True
        )
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main())
