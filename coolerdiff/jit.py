"""The one way in which kernels are compiled.

A user's first run waits for the compiler. NumPy's functions cost it most: a sort takes a second,
and so does assigning one array to a slice of another. Kernels use plain loops instead.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """A cache that cannot be read or written, as on a full disk, is a miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()  # Or the new code could not be saved either.
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: F) -> F:
    """Compile on first use and keep the result on disk. The caller makes all its arrays.

    numba caches beside the source, or in the user's cache folder if that is read-only.
    """
    return _cached(_compiled(function, _nrt=False))


def allocating_kernel(function: F) -> F:
    """A :func:`kernel` that may make arrays. It counts references, and so is slower to compile."""
    return _cached(_compiled(function))


def subkernel(function: F) -> F:
    """A function that kernels call. It becomes part of each, and is cached with it."""
    return _compiled(function, _nrt=False, forceinline=True)


def _compiled(function: F, **options: bool) -> Any:
    compiler: Any = numba.njit
    return compiler(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError, OSError):  # Neither place is writable.
        compiled._cache = _Cache(compiled.py_func)  # As cache=True does, which takes no class.
    return compiled


@subkernel
def first_from(values: np.ndarray, start: int, stop: int, least: float) -> int:
    """The first place in the sorted ``values[start:stop]`` with ``least`` or more; or ``stop``."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[np.uint64(middle)] < least:
            start = middle + 1
        else:
            stop = middle
    return start


@intrinsic
def _trailing_zeros(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), build


trailing_zeros: Any = _trailing_zeros
"""For kernels: the place of an integer's lowest set bit, in one instruction."""
