"""How a long-running process treats threads, memory and its slow imports."""

import ctypes
import gc
import importlib
import os
import threading

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
KEPT_BYTES = 16 << 20
_libc = ctypes.CDLL(None)
_importing = threading.Lock()


def keep_small() -> None:
    """Call before threads start and the numeric libraries load."""
    # Their thread pools would fight annotators for the cores.
    for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ.setdefault(f"{pool}_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    # The caches hold many objects and few cycles, so frequent collections find nothing.
    gc.set_threshold(50_000)
    # glibc gives each thread a heap of its own, which keeps the size of its largest request.
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_ARENA_MAX, 1)
        # Left to itself it would soon keep a refit's large arrays too, after they are freed.
        _libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def keep_freed_memory() -> None:
    """For a web process: fresh pages cost more than reading a request does."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_MMAP_THRESHOLD, KEPT_BYTES)
        _libc.mallopt(_M_TRIM_THRESHOLD, 2 * KEPT_BYTES)


def return_freed_memory() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def import_numeric_libraries() -> None:
    """In one thread: their imports are circular, and can fail when two enter at different ends."""
    with _importing:
        for name in ("lightgbm", "scipy.optimize", "sklearn.linear_model"):
            importlib.import_module(name)
