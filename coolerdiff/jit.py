"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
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
    """Compile on first use and keep the result on disk.

    numba caches beside the source, or in the user's cache folder if that is read-only.
    """
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError, OSError):  # Neither place is writable.
        compiled._cache = _Cache(function)  # As cache=True does, which takes no class.
    return cast(F, compiled)


@intrinsic
def _trailing_zeros(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), build


trailing_zeros: Any = _trailing_zeros
"""For kernels: the place of an integer's lowest set bit, in one instruction."""
