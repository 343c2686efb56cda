"""A second process for heavy work, so that it never competes with answers for the interpreter."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

import django
from django.utils.module_loading import import_string
from threadpoolctl import threadpool_limits

from jevsite.db import release_connection

_pool: ProcessPoolExecutor | None = None


@contextmanager
def heavy_process() -> Iterator[None]:
    """Keep the second process while a server or worker runs."""
    global _pool
    keep_children_lean()
    _pool = _new_pool()
    # Starting takes seconds, which the first student should not wait for.
    _pool.submit(os.getpid)
    try:
        yield
    finally:
        _pool = None
        # Its work is claimed under leases, so whatever is cut short is done again later.
        for child in multiprocessing.active_children():
            child.kill()


def run_heavy(function: str, **ids: int) -> None:
    """Call the function with this dotted name in the second process, if one is kept, and wait."""
    global _pool
    if (pool := _pool) is None:
        return _call(function, ids)
    release_connection()
    try:
        return pool.submit(_call, function, ids).result()
    except BrokenExecutor:
        if _pool is pool:
            _pool = _new_pool()
        if _pool:
            raise


def keep_children_lean() -> None:
    """Make glibc, in processes started from now on, hand large freed blocks back at once.

    By default it soon stops doing so, and each student that was replaced leaves a hole.
    """
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**21))


def exit_with_parent() -> None:
    """End this child process if its parent is killed, so that no orphan holds a port or a lease."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_start)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    os.nice(5)
    django.setup()
    import_module("routing.learning.trainer")


def _call(function: str, ids: dict[str, int]) -> None:
    call = import_string(function)
    try:
        with threadpool_limits(max((os.cpu_count() or 1) // 2, 1)):
            call(**ids)
    finally:
        release_connection()
