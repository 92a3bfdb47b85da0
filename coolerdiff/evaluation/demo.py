"""``demo``: a small simulated experiment, compared."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from coolerdiff.comparison.answer import write_report
from coolerdiff.comparison.api import compare
from coolerdiff.comparison.result import Result
from coolerdiff.engine.folder import MANIFEST, PathLike, staged_folder
from coolerdiff.evaluation.settings import DEMO_FOLDER, Extrusion
from coolerdiff.evaluation.simulation import Simulation, write_genome
from coolerdiff.io.text.records import write_json
from coolerdiff.result.files import File
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

_INPUT = "simulated"
_EDITS = "ctcf_deleted=8,boundaries_deleted=4,boundaries_added=4,boundaries_moved=4"
_MODEL = Extrusion(
    plant=f"decay,switches,shifts,{_EDITS}",
    reads=12_000_000,
    cells=500,
    distance_bias=0.1,  # The usual one would drown the planted change of decay.
)


@dataclass(frozen=True)
class Demo:
    """The simulated maps, and the result of comparing them."""

    simulation: Simulation
    result: Result

    def summary(self) -> str:
        """What the command prints: the comparison, and how it did against the truth."""
        resolution = self.result.resolution
        score = self.simulation.score(self.result.calls(), resolution)
        return (
            f"{self.result.summary()}\n\nAgainst the truth, the calls at {format_bp(resolution)} "
            f"find {score.found:.0%} of the {len(self.simulation.truth)} planted changes, "
            f"and {score.false_share:.1%} of them are false."
        )


def demo(output: PathLike = DEMO_FOLDER, *, force: bool = False) -> Demo:
    """Simulate two replicates of two conditions by loop extrusion, and compare them.

    Parameters
    ----------
    output
        Becomes a result folder, with the simulated maps and their truth in ``simulated/``.
    force
        Replace an earlier output.

    Returns
    -------
    Demo
        The ``simulation`` and its ``result``.

    Examples
    --------
    >>> print(coolerdiff.demo().summary())
    """
    with staged_folder(output, force=force) as stage:
        (stage.path / _INPUT).mkdir()
        simulation = write_genome(_MODEL, stage.path / _INPUT)
        logger.info(simulation.summary())
        result = compare(
            simulation.reference,
            simulation.test,
            stage.scratch / "result",
            genes=simulation.genes,
            phasing_track=simulation.phasing_track,
            report=False,
        )
        for path in result.path.iterdir():
            if path.name != MANIFEST:
                path.rename(stage.path / path.name)
        # The record must name the maps where they will be, not where they are built.
        simulation = replace(simulation, path=Path(output, _INPUT))
        record = result.info
        record["settings"]["report"] = True
        for sample in record["samples"]:
            sample["path"] = str(simulation.path.absolute() / Path(sample["path"]).name)
        record["settings"]["genes"] = str(simulation.genes.absolute())
        record["settings"]["phasing_track"] = str(simulation.phasing_track.absolute())
        write_json(record, stage.path / File.RECORD)
        write_report(stage.path)
    return Demo(simulation, Result(output))
