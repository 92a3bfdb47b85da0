"""``evaluate``: how well each method finds planted changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike, Stage, staged_folder
from coolerdiff.errors import InputError
from coolerdiff.evaluation import report, wording
from coolerdiff.evaluation.experiments import Study, run_on_replicates, run_on_simulated
from coolerdiff.evaluation.ledger import Ledger
from coolerdiff.evaluation.paper_model import paper_settings
from coolerdiff.evaluation.power import reach
from coolerdiff.evaluation.record import files_among, given, write_settings
from coolerdiff.evaluation.settings import OnReplicates, OnSimulated
from coolerdiff.experiment.contrasts import Maps, as_list
from coolerdiff.experiment.samples import open_samples, refuse_repeats
from coolerdiff.io.text.tables import write_table
from coolerdiff.settings import Resolutions


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The output of ``evaluate``.

    Attributes
    ----------
    metrics
        The scores of each normalization, method and fold change, averaged over the seeds.
    study
        On real maps: ``power`` by distance, and the ``null`` calls made with nothing planted.
    """

    path: Path
    metrics: pd.DataFrame
    study: Study | None

    def summary(self) -> str:
        """What the command prints."""
        return wording.summary(self.metrics, self.study)


def evaluate(
    first: Maps | None = None,
    second: Maps | None = None,
    output: PathLike | None = None,
    *,
    folds: Sequence[float] | float | str | None = None,
    seeds: int | None = None,
    resolutions: Resolutions | None = None,
    chroms: Sequence[str] | str | None = None,
    share: float | None = None,
    resolution: int | str | None = None,
    like: Any = None,
    size: int | None = None,
    level: float | None = None,
    decay: float | None = None,
    spread: float | None = None,
    spread_decay: float | None = None,
    zero_slope: float | None = None,
    changes: int | None = None,
    direction: str | None = None,
    scale: float | None = None,
    bump_height: float | None = None,
    bump_center: float | None = None,
    bump_variance: float | None = None,
    bias: Callable[[np.ndarray], np.ndarray] | None = None,
    seed: int | None = None,
    force: bool = False,
) -> Evaluation:
    """Plant changes, and measure how well each normalization and test finds them.

    An option that is None has the default that ``coolerdiff evaluate -h`` gives.

    Parameters
    ----------
    first, second
        Two replicates: paths, cooler URIs or ``cooler.Cooler`` objects. One map alone is split at
        random. With none, the maps are simulated as in the HiCdiff paper.
    output
        The folder to write.
    folds, seeds
        The fold changes to plant, and how many times each is planted.
    resolutions, chroms, share
        With maps: the bin sizes, the chromosomes to use, and the share of pixels that change.
    resolution, like, size, level, decay, spread, spread_decay, zero_slope, changes, direction
        Without maps: the paper's model, as in :func:`simulate`.
    scale, bump_height, bump_center, bump_variance, bias
        Its biases, as in :func:`simulate`.
    seed
        Fixes the random numbers.
    force
        Replace an earlier output.

    Returns
    -------
    Evaluation
        The scores of each method and, with maps, the power by distance.

    Examples
    --------
    >>> done = coolerdiff.evaluate("wt1.mcool", "wt2.mcool", "power/", folds=[2, 4])
    >>> done.study.power.head()
    """
    options = given(locals(), "first", "second", "output", "force")
    if output is None:
        raise InputError("name the folder to write, as output")
    maps = [uri for side in (first, second) if side is not None for uri in as_list(side)]
    if len(maps) > 2:
        raise InputError(f"evaluate takes two replicates or one map, not {len(maps)}")
    ledger, study = Ledger(), None
    with staged_folder(
        output, force=force, inputs=files_among([*maps, *options.values()])
    ) as stage:
        if maps:
            study = _on_replicates(maps, options, ledger, stage)
        else:
            _on_simulated(options, ledger, stage)
        write_table(ledger.metrics(), stage.path / "metrics.tsv")
        write_table(ledger.trials(), stage.path / "trials.tsv")
    return Evaluation(Path(output), ledger.metrics(), study)


def _on_simulated(options: dict[str, Any], ledger: Ledger, stage: Stage) -> None:
    settings = paper_settings(OnSimulated, options, "evaluate without maps")
    run_on_simulated(settings, ledger, stage.scratch)
    write_settings(settings, stage.path / "evaluation.json")
    report.write_simulated(stage.path / "report.html", settings, ledger)


def _on_replicates(maps: list[Any], options: dict[str, Any], ledger: Ledger, stage: Stage) -> Study:
    settings = OnReplicates.given(options, "evaluate with maps")
    samples = open_samples(maps)
    refuse_repeats(samples)
    study = run_on_replicates(samples, settings, ledger, stage.scratch)
    write_table(study.power, stage.path / "power.tsv")
    write_table(reach(study.power), stage.path / "reach.tsv")
    write_table(study.null_calls, stage.path / "null_calls.bedpe")
    write_settings(
        settings,
        stage.path / "evaluation.json",
        maps=[sample.uri for sample in samples],
        chromosomes=study.chromosomes,
        null=study.null.to_dict("records"),
    )
    report.write_replicates(stage.path / "report.html", settings, ledger, study)
    return study
