"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use and keep the result on disk.

    numba caches beside the source, or in the user's cache folder if that is read-only.
    """
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    except RuntimeError:  # Neither place is writable.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


@intrinsic
def _trailing_zeros(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), build


trailing_zeros: Any = _trailing_zeros
"""For kernels: the place of an integer's lowest set bit, in one instruction."""
