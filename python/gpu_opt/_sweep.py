"""Compiles many sources, on any executor."""

import os
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from typing import TypeAlias, Unpack

from tqdm import tqdm

from gpu_opt import _native, _sources
from gpu_opt._compile import compile_input
from gpu_opt._diagnostics import Error, problem, usage
from gpu_opt._keywords import Options
from gpu_opt._options import Flags, flags_of, settings_of
from gpu_opt._output import Output

Outcome: TypeAlias = Output | Error

# An executor does not say how many workers it has, so a sweep is cut into at least this many batches if it can be.
_LEAST_BATCHES = 64
_LARGEST_BATCH = 32


def compile_many(
    sources: Iterable[_sources.Source],
    *,
    executor: Executor | None = None,
    batch_size: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> list[Output | Error]:
    """Compiles each source as `compile` does. The results are in order, and one that failed is its `Error`.

    `executor` is any `concurrent.futures.Executor`, such as a Dask client's `get_executor()`. By default the work is
    done on this machine's cores. Sources go out `batch_size` at a time, and each worker keeps its compiler. Files among
    the sources are read here, but the paths in options are the workers'. A terminal gets a progress bar, unless
    `progress` says otherwise.
    """
    if isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable):
        raise usage("`compile_many` takes a list of sources", "use `compile` for one")
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise usage(f"`batch_size` is a whole number from 1 on, and not {batch_size!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise usage(f"`executor` is a `concurrent.futures.Executor`, and not `{type(executor).__name__}`")
    inputs: dict[int, _sources.Input] = {}
    outcomes: dict[int, Outcome] = {}
    for position, source in enumerate(sources):
        try:
            inputs[position] = _sources.read(source)
        except Error as error:
            outcomes[position] = error

    cores = len(os.sched_getaffinity(0))
    if options.get("jobs") is None and (executor is not None or len(inputs) >= cores):
        # The workers are what runs side by side.
        options["jobs"] = 1
    flags = flags_of(options)
    # A mistake in the options is raised here, and not once for each source.
    settings_of(flags)

    with tqdm(total=len(inputs), disable=None if progress is None else not progress, unit="source", leave=False) as bar:
        if executor is not None:
            size = batch_size or max(1, min(_LARGEST_BATCH, len(inputs) // _LEAST_BATCHES))
            outcomes |= _distribute(executor, inputs, flags, size, bar.update)
        else:
            threads = ThreadPoolExecutor(cores, "gpu-opt")
            cancellation = _native.Cancellation()
            try:
                outcomes |= _distribute(threads, inputs, flags, batch_size or 1, bar.update, cancellation)
            finally:
                cancellation.cancel()
                threads.shutdown(wait=False, cancel_futures=True)
    return [outcomes[position] for position in range(len(outcomes))]


def compile_batch(
    inputs: list[_sources.Input], flags: Flags, cancellation: _native.Cancellation | None, attempt: str
) -> list[Outcome]:
    """What a worker runs. Dask takes two calls with equal arguments for one, so each has an `attempt` of its own."""
    outcomes: list[Outcome] = []
    for source in inputs:
        try:
            outcomes.append(compile_input(source, settings_of(flags), cancellation))
        except Error as error:
            outcomes.append(error.with_traceback(None))
    return outcomes


def _distribute(
    executor: Executor,
    inputs: dict[int, _sources.Input],
    flags: Flags,
    size: int,
    advance: Callable[[int], object],
    cancellation: _native.Cancellation | None = None,
) -> dict[int, Outcome]:
    outcomes: dict[int, Outcome] = {}

    def run(batches: list[list[int]]) -> dict[int, BaseException]:
        """Returns the reason for each source whose batch the executor has lost."""
        lost: dict[int, BaseException] = {}
        futures: dict[Future[list[Outcome]], list[int]] = {}
        try:
            for batch in batches:
                sources = [inputs[position] for position in batch]
                try:
                    futures[executor.submit(compile_batch, sources, flags, cancellation, uuid.uuid4().hex)] = batch
                except Exception as failure:
                    lost |= dict.fromkeys(batch, failure)
            for future in as_completed(futures):
                try:
                    outcomes.update(zip(futures[future], future.result(), strict=True))
                    advance(len(futures[future]))
                except (Exception, CancelledError) as failure:
                    lost |= dict.fromkeys(futures[future], failure)
        except BaseException:
            for future in futures:
                future.cancel()
            raise
        return lost

    positions = list(inputs)
    lost = run([positions[start : start + size] for start in range(0, len(positions), size)])
    # Each is tried again by itself, so that a source which ends its worker takes no other with it.
    for position, failure in run([[position] for position in lost]).items():
        message = f"the executor could not compile this source: {type(failure).__name__}: {failure}"
        outcomes[position] = Error([problem("tool", message)])
    return outcomes
