"""Compiling inner loops."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike

Loop = Callable[..., Any]
INTEGER = numba.intp
inlined = numba.extending.register_jitable
"""For a function that both Python and compiled loops call."""
_declared: list[Callable[[], Loop]] = []


def compiled(function: Loop, *signatures: Any) -> Loop:
    """On its first call, for whatever types it is then given."""
    options = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(*signatures, cache=True, **options)(function)
    except (RuntimeError, OSError):
        # The cache cannot be written, in the package or the home folder, so each process compiles.
        return numba.njit(*signatures, **options)(function)


def compiled_for(*types: Any) -> Callable[[Loop], Loop]:
    """For these types alone, so that `prepare_loops` can spare every request the compiler."""

    def declare(function: Loop) -> Loop:
        ready = cache(lambda: compiled(function, types))
        _declared.append(ready)
        return wraps(function)(lambda *arguments: ready()(*arguments))

    return declare


def prepare_loops() -> None:
    """Takes some seconds the first time on a machine, and then loads them from a cache."""
    for ready in _declared:
        ready()


@numba.extending.intrinsic
def bit_count(_typing: Any, number: Any) -> Any:
    """For compiled loops, which lack `np.bitwise_count`."""
    return number(number), lambda _context, builder, _signature, values: builder.ctpop(*values)


def reads(dtype: DTypeLike, dimensions: int = 1) -> Any:
    return writes(dtype, dimensions).copy(readonly=True)


def writes(dtype: DTypeLike, dimensions: int = 1) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")
