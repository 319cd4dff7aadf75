"""Where jobs run: a pool of processes on this machine, or a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import NamedTuple

from offby_grader.errors import UserError
from offby_grader.grading.plan import code_digest
from offby_grader.sandbox.launch import Sandbox, warm_up

SECONDS_TO_FIND_A_CLUSTER = 20


class Workers(NamedTuple):
    executor: Executor
    size: int


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(sandbox: Sandbox) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to deal with
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    if sandbox.confined:
        warm_up(sandbox)


@contextlib.contextmanager
def local_workers(count: int, first_sandbox: Sandbox) -> Iterator[Workers]:
    """The workers are spawned, not forked, and start warming up at once."""
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (first_sandbox,))
    try:
        for _ in range(count):
            pool.submit(os.getpid)
        yield Workers(pool, count)
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()  # each one's warm parent then ends its child
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError(
            '--scheduler needs Dask. Install offby with its extra: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=SECONDS_TO_FIND_A_CLUSTER, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_TO_FIND_A_CLUSTER)
        except TimeoutError:
            raise UserError(
                f"The scheduler at {address} has no workers. Start one with `dask worker`."
            ) from None
        versions = client.run(code_digest, on_error="return")
        if unlike := [worker for worker, version in versions.items() if version != code_digest()]:
            raise UserError(
                f"Install this same offby on every worker. It is missing or differs on {unlike[0]}."
            )
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
