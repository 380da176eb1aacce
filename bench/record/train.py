"""train.py torch|cupy|jax [pool]: a loop that allocates, or with `pool` one that keeps its memory.

For each line of its input it runs one round, and prints the seconds that it took.
"""

import sys
import time
from collections.abc import Callable


def torch_step(pooled: bool) -> Callable[[], None]:
    import torch

    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 1024)
    ).cuda()
    batch = torch.randn(512, 1024).pin_memory()

    def step() -> None:
        loss = model(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter.add_(parameter.grad, alpha=-0.01)
        model.zero_grad()
        loss.item()
        if not pooled:
            torch.cuda.empty_cache()

    return step


def cupy_step(pooled: bool) -> Callable[[], None]:
    import cupy

    if not pooled:
        cupy.cuda.set_allocator(None)
    values = cupy.ones(1 << 20, dtype="float32")

    def step() -> None:
        for _ in range(2):
            (values * 2 + 1).sum()
        cupy.cuda.get_current_stream().synchronize()

    return step


def jax_step(_pooled: bool) -> Callable[[], None]:
    import jax.numpy

    values = jax.numpy.ones(1 << 20)

    def step() -> None:
        (values * 2 + 1).block_until_ready()

    return step


def main() -> None:
    makers = {"torch": torch_step, "cupy": cupy_step, "jax": jax_step}
    step = makers[sys.argv[1]]("pool" in sys.argv[2:])
    step()
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(30):
            step()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
