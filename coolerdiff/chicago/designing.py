"""``chicago design``: the tables that R Chicago needs beside an rmap and a baitmap."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coolerdiff.chicago.formats.design_folder import suit_digest, write_design
from coolerdiff.chicago.formats.maps import read_fragments
from coolerdiff.chicago.formats.settings_file import given_settings, settings_paths
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.settings import Settings
from coolerdiff.engine.folder import PathLike, staged_folder

logger = logging.getLogger(__name__)


def design(
    rmap: PathLike,
    baitmap: PathLike,
    output: PathLike,
    *,
    settings: PathLike | Mapping[str, Any] | None = None,
    force: bool = False,
) -> Path:
    """Write a design folder: the rmap and baitmap, and their npb, nbpb and poe files.

    Parameters
    ----------
    rmap, baitmap
        All restriction fragments, and the captured ones.
    output
        The folder to write.
    settings
        A CHiCAGO settings file, or values by R's names. ``minFragLen``, ``maxFragLen``,
        ``maxLBrownEst``, ``binsize`` and ``removeAdjacent`` shape a design. For a four-base
        cutter, the first two are 75 and 1200 by default.
    force
        Replace an earlier design that coolerdiff made.

    Returns
    -------
    Path
        The design folder.

    Examples
    --------
    >>> chicago.design("hg38.rmap", "promoters.baitmap", "design", settings={"binsize": 10_000})
    """
    given = given_settings(settings)
    chosen = Settings().updated(given)
    fragments = read_fragments(Path(rmap), Path(baitmap), chosen)
    # R splits the header, which holds these names, at blanks and equals signs.
    stem = re.sub(r"[^\w.-]", "_", Path(Path(rmap).name.removesuffix(".gz")).stem).lstrip(".")
    inputs = [rmap, baitmap, *settings_paths(settings)]
    with staged_folder(output, force=force, inputs=inputs) as stage:
        write_design(stage.path, stem or "design", suit_digest(Design(fragments, chosen), given))
    logger.info(f"{len(fragments.baits):,} baits and {len(fragments):,} fragments in %s", output)
    return Path(output).absolute()
