"""Compiling inner loops."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike

Loop = Callable[..., Any]
INTEGER = numba.intp
inlined = numba.extending.register_jitable
"""For a function that both Python and compiled loops call."""


def compiled(function: Loop, *signatures: Any) -> Loop:
    """On its first call, for whatever types it is then given."""
    options = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(*signatures, cache=True, **options)(function)
    except RuntimeError:
        # Neither the package nor the home folder is writable, so each process compiles anew.
        return numba.njit(*signatures, **options)(function)


def compiled_for(*arguments: Any) -> Callable[[Loop], Loop]:
    """On import, and for these types alone, so that no request ever waits for the compiler."""
    return lambda function: compiled(function, arguments)


@numba.extending.intrinsic
def bit_count(_typing: Any, number: Any) -> Any:
    """For compiled loops, which lack `np.bitwise_count`."""
    return number(number), lambda _context, builder, _signature, values: builder.ctpop(*values)


def reads(dtype: DTypeLike, dimensions: int = 1) -> Any:
    return writes(dtype, dimensions).copy(readonly=True)


def writes(dtype: DTypeLike, dimensions: int = 1) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")
