"""Matching chromosome names between files."""

from collections.abc import Iterable, Sequence


def match_names(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """The ``known`` chromosome that each name means, if exactly one fits.

    An exact match comes first. Otherwise letter case, the ``chr`` prefix and M or MT are ignored.
    """
    exact = set(known)
    loose: dict[str, str | None] = {}
    for name in known:
        loose[_bare(name)] = None if _bare(name) in loose else name
    twins = ((name, name if name in exact else loose.get(_bare(name))) for name in names)
    return {name: twin for name, twin in twins if twin is not None}


def _bare(name: str) -> str:
    bare = name.lower().removeprefix("chr") or "chr"
    return "m" if bare == "mt" else bare
