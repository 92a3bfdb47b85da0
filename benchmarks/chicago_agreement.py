"""The largest differences from R Chicago, over all stored runs.

python benchmarks/chicago_agreement.py $COOLERDIFF_TEST_DATA/chicago
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.chicago import call
from coolerdiff.chicago.formats.settings_file import read_weights
from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.weight_fit import MIDDLES
from coolerdiff.chicago.model.weights import Weights


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", engine="pyarrow")


def differences(dataset: Path, scratch: Path) -> Iterator[tuple[str, float]]:
    arguments = sorted((dataset / "input").iterdir()), dataset / "design"
    result = call(*arguments, scratch / "run", settings=dataset / "chicago.settings")
    for name in ["merged", *result.info["replicates"]]:
        folder = result.path / ("" if name == "merged" else f"replicates/{name}")
        own, theirs = (
            pd.read_parquet(folder / "table.parquet"),
            read(dataset / name / "table.tsv.gz"),
        )
        yield "rows called by only one", ((own.score >= 5) != (theirs.score >= 5)).sum()
        for column in ("N", "NNb", "NNboe", "s_j", "s_i", "refBinMean", "Tmean", "Bmean"):
            yield f"{column}, relative", (own[column] / theirs[column] - 1).abs().max()
        yield "log.w", (own["log.w"] - theirs["log.w"]).abs().max()
        gaps, trans = (own["log.p"] - theirs["log.p"]).abs(), own.distSign.isna()
        yield "log.p in trans", gaps[trans].max()
        yield "log.p in cis, above -20", gaps[~trans & (own["log.p"] > -20)].max()
        sizes = [
            json.loads(path.read_text())["dispersion"]
            for path in (folder / "run.json", dataset / name / "params.json")
        ]
        yield "dispersion, relative", abs(sizes[0] / sizes[1] - 1)
    if (dataset / "small_p.tsv.gz").exists():
        for size, rows in read(dataset / "small_p.tsv.gz").groupby("dispersion"):
            exact = log_tail(*(rows[c].to_numpy() for c in ("N", "Bmean", "Tmean")), size)
            yield "log.p below -15, against exact values", np.abs(exact - rows.exact_log_p).max()
        fit = call(
            *arguments, scratch / "fit", settings=dataset / "chicago.settings", weights="fit"
        )
        files = fit.path / "weights.settings", dataset / "weights/fitted.settings"
        priors = [Weights(*read_weights(file).values()).log_prior(MIDDLES) for file in files]
        yield "log prior from fitted weights", np.abs(priors[0] - priors[1]).max()


if __name__ == "__main__":
    worst: dict[str, float] = defaultdict(float)
    for dataset in ("unittest", "simulated"):
        with tempfile.TemporaryDirectory() as scratch:
            for what, gap in differences(Path(sys.argv[1], dataset), Path(scratch)):
                worst[what] = max(worst[what], gap)
    for what, gap in worst.items():
        print(f"{what:40}{gap:.1g}")
