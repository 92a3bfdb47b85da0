"""Capture Hi-C: call interactions by the CHiCAGO model, and audit any CHiCAGO run."""

from importlib import import_module
from typing import Any

_HOMES = {
    "audit": "auditing.run",
    "audit_cohort": "auditing.cohort",
    "call": "calling",
    "design": "designing",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
