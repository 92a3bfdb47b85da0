"""``measurements/``: all that a result keeps of the maps, so that it can be tested again."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis, analysis_of
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.io.bins import Bins
from coolerdiff.io.parquet import ColumnWriter, read_columns
from coolerdiff.io.text.records import write_json
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.tally import Tally
from coolerdiff.normalization.zoom import ShardReport, Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.plan.store import Store
from coolerdiff.published.analysis import Published
from coolerdiff.stats.noise import Noise, Pair

_INDEX, _MODEL, _GIVEN, _DIAGONALS = "index.json", "model", "given", "diagonals"


@dataclass(frozen=True)
class Measured:
    """What the analyses' own tables in ``measurements/`` leave to be said.

    ``skipped`` gives the reason why the maps could not support an analysis. The last two are as in
    the ``Context``.
    """

    zooms: list[Zoom]
    analyses: list[Analysis]
    skipped: dict[str, str]
    pairs: dict[Pair, float]
    size_factors: np.ndarray | None

    def jobs(self, context: Context) -> list[Job]:
        """Those that store the rest of the measurements."""
        return [zoom.job(Key("store"), self._store, context) for zoom in self.zooms]

    def save(self, context: Context) -> None:
        """Write the index, and the tables that the user gave."""
        plans = {}
        for analysis in self.analyses:
            own = {x.name: getattr(analysis, x.name) for x in fields(analysis) if x.init}
            for name, value in own.items():
                if isinstance(value, pd.DataFrame):
                    target = context.store.path(_GIVEN, f"{analysis.name}.{name}")
                    with context.scratch.writing(target) as path:
                        _numbered(value).to_parquet(path, index=False, compression="zstd")
                    own[name] = {"columns": list(value.columns)}
            plans[analysis.name] = own
        index = {
            "analyses": plans,
            "skipped": self.skipped,
            "pairs": list(self.pairs.items()),
            "size_factors": self.size_factors,
            "resolutions": {zoom.resolution: _described(zoom) for zoom in self.zooms},
        }
        with context.scratch.writing(context.store.folder / _INDEX) as path:
            write_json(index, path, indent=None)

    @classmethod
    def load(cls, folder: Path, chromsizes: dict[str, int]) -> Self:
        index, analyses = json.loads((folder / _INDEX).read_text("utf-8")), []
        for owner, own in index["analyses"].items():
            for name, value in own.items():
                if isinstance(value, dict) and "columns" in value:
                    table = pd.read_parquet(folder / _GIVEN / f"{owner}.{name}.parquet")
                    own[name] = table.set_axis(value["columns"], axis=1)
            analyses.append((Published if owner == Published.name else analysis_of(owner))(**own))
        zooms = [
            _restored(own, Bins(chromsizes, int(size)), folder)
            for size, own in index["resolutions"].items()
        ]
        pairs = {(one, other): phi for (one, other), phi in index["pairs"]}
        return cls(zooms, analyses, index["skipped"], pairs, _array(index["size_factors"]))

    def _store(self, zoom: Zoom, context: Context) -> None:
        for shard, model in zip(zoom.shards, zoom.models(context.scratch), strict=True):
            _write(
                {x.name: getattr(model, x.name) for x in fields(Model)[1:]}, _MODEL, shard, context
            )
        _write({"sums": zoom.decay.sums}, _DIAGONALS, zoom.bins, context)
        for analysis in self.analyses:
            if zoom.resolution in analysis.resolutions:
                context.store.save(zoom.bins, *analysis.look_again(zoom, context))


def restore_model(shard: Shard, store: Store) -> None:
    """Put a stored model where the fit would have left it."""
    columns = _read(store.path(_MODEL, shard))
    store.scratch.save(MODEL.of(shard), Model(shard.filled[0], **columns))


def _write(columns: dict[str, np.ndarray], name: str, part: Any, context: Context) -> None:
    with context.scratch.writing(context.store.path(name, part)) as path:
        writer = ColumnWriter(path, 2**62)
        writer.add(columns)
        writer.close()


def _read(path: Path) -> dict[str, np.ndarray]:
    parts = list(read_columns(path))
    return {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet needs distinct names in text, and a user's columns may have others."""
    usable = table.columns.is_unique and all(isinstance(name, str) for name in table.columns)
    return table if usable else table.set_axis(list(map(str, range(table.shape[1]))), axis=1)


def _array(values: list | None) -> np.ndarray | None:
    return None if values is None else np.array(values)


def _described(zoom: Zoom) -> dict[str, Any]:
    return {
        "shards": [[own.first, own.stop, own.size, own.filled] for own in zoom.shards],
        "assembly": zoom.assembly,
        "tally": vars(zoom.tally) | {"group_pixels": []},
        "trans": zoom.trans,
        "trans_mean": zoom.trans_mean,
        "fitted": zoom.fitted,
        "skipped": zoom.skipped,
        "absent": zoom.absent,
        "noise": [
            [pair, x.duplication, x.ratio_variance, x.pooled] for pair, x in zoom.noise.items()
        ],
    }


def _restored(own: dict[str, Any], bins: Bins, folder: Path) -> Zoom:
    """Its shards have no sources, and one report speaks for them all."""
    shards = [
        Shard(bins, [], first, stop, [], np.zeros((0, 2)), size, tuple(filled))
        for first, stop, size, filled in own["shards"]
    ]
    tally: dict[str, Any] = {
        name: np.array(x) if isinstance(x, list) else x for name, x in own["tally"].items()
    }
    report = ShardReport(
        Tally(**tally),
        Decay(**_read(folder / _DIAGONALS / f"{bins.key}.parquet")),
        np.array(own["trans"]),
        own["fitted"],
        own["skipped"],
        [(tuple(extent), np.array(lacking)) for extent, lacking in own["absent"]],
    )
    noise = {(one, other): Noise(*values) for (one, other), *values in own["noise"]}
    return Zoom(shards, [report], own["assembly"], _array(own["trans_mean"]), noise)
