"""Times the Python package: its import, a launch, a cached compile, and a sweep on one and two Dask workers."""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
import workloads
from distributed import Client, LocalCluster

import gpu_opt


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def variants(count: int) -> list[str]:
    rng = random.Random(1)
    return [f"gpu.module @m {{\n{workloads.elementwise('k', rng, math=n % 2 == 1)}\n}}" for n in range(count)]


def time_import() -> None:
    script = "import time; start = time.perf_counter(); import gpu_opt; print(time.perf_counter() - start)"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9)]
    print(f"import: {1000 * statistics.median(times):.0f} ms")


def time_launch() -> None:
    """A grid of no blocks takes every step of a launch but the driver's call."""
    device = gpu_opt.Device("cpu")
    source = "gpu.module @m { gpu.func @k(%x: memref<?xf32>, %y: memref<?xf32>, %a: f32) kernel { gpu.return } }"
    launch = device.compile(source)["k"].launch
    array = np.zeros(4, np.float32)
    x = device.upload(array)
    y = device.upload(array)

    def microseconds(work: Callable[[], object]) -> float:
        return 1000 * min(timeit.repeat(work, number=1000, repeat=15))

    ours = microseconds(lambda: launch(0, 4, x, y, 2.0))
    numpys = microseconds(lambda: np.add(array, array, array))
    print(f"launch: {ours:.2f} µs, {ours / numpys:.1f} times np.add's {numpys:.2f} µs")
    print(
        f"launch of one block on the CPU device, with its wait: {microseconds(lambda: launch(1, 4, x, y, 2.0)):.0f} µs"
    )


def time_cached_compile(target: str) -> None:
    source = variants(1)[0]
    with tempfile.TemporaryDirectory() as cache:
        times = [seconds(lambda: gpu_opt.compile(source, targets=target, cache=cache)) for _ in range(200)]
    print(f"cached compile for {target}: {1000 * statistics.median(times):.2f} ms")


class Counting(Executor):
    """Counts the batches that go to another executor."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.batches = 0

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        self.batches += 1
        return self.executor.submit(function, *arguments, **keywords)


def time_sweep(sources: list[str], target: str, workers: int) -> float:
    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **addresses) as cluster, Client(cluster) as client:
        gpu_opt.compile_many(sources[:16], targets=target, executor=client.get_executor(pure=False))
        executor = Counting(client.get_executor(pure=False))
        # The scheduler runs in this process, so this is its work and the client's together.
        start, own_start = time.perf_counter(), time.process_time()
        outcomes = gpu_opt.compile_many(sources, targets=target, executor=executor)
        elapsed, own = time.perf_counter() - start, time.process_time() - own_start
    assert all(isinstance(outcome, gpu_opt.Output) for outcome in outcomes)
    work, overhead = elapsed * workers / executor.batches, own / executor.batches
    print(
        f"{workers} workers: {elapsed:.1f} s. A batch takes a worker {1000 * work:.0f} ms and this process"
        f" {1000 * overhead:.1f} ms, so it could feed {work / overhead:.0f} workers"
    )
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--target", default="gfx942")
    options = parser.parse_args()
    time_import()
    time_launch()
    for target in ("gfx942", "sm_80"):
        time_cached_compile(target)
    sources = variants(options.count)
    ratios = [time_sweep(sources, options.target, 1) / time_sweep(sources, options.target, 2) for _ in range(3)]
    print(f"two workers are {statistics.median(ratios):.2f} times as fast as one")


if __name__ == "__main__":
    main()
