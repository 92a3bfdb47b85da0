"""The full table of a sample, with the columns of R Chicago's."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import Pairs, look_up
from coolerdiff.chicago.model.replicates import whole
from coolerdiff.chicago.model.sample import FittedSample
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.io.text.tables import append_table

TABLE = "table.parquet"
# Columns of few distinct values, which a dictionary shrinks to a few bits a row.
_REPETITIVE = ["distbin", "refBinMean", "s_j", "s_i", "tlb", "tblb", "Tmean"]


def write_full_table(
    folder: Path, sample: FittedSample, weights: Weights, cutoff: float, tsv: bool
) -> np.ndarray:
    """Score every row and write it. Returns the keys of the rows that reach ``cutoff``."""
    normalizer, passing = weights.log_mean_prior(sample.design.fragments), []
    with ExitStack() as stack:
        text = stack.enter_context(igzip.open(folder / "table.tsv.gz", "wb")) if tsv else None
        for block in track(range(len(sample.blocks)), f"Scoring {sample.name}"):
            keys, table = _scored(sample, block, weights, normalizer)
            if not block:
                writer = stack.enter_context(parquet_writer(folder / TABLE, table.schema))
            if len(table):
                writer.write_table(table)
            if text:
                append_table(_as_text(table), text, header=not block, verbatim=True)
            passing.append(keys[table["score"].to_numpy() >= cutoff])
    return np.concatenate(passing)


def read_counts(folder: Path, fragments: Fragments) -> Iterator[Pairs]:
    """The counts in a run's table, in pieces."""
    try:
        with pq.ParquetFile(folder / TABLE) as file:
            columns = ["baitID", "otherEndID", "N"]
            for batch in file.iter_batches(1_000_000, columns=columns, use_threads=False):
                bait, other, count = (batch[name].to_numpy() for name in columns)
                bait = fragments.bait_of[fragments.find(bait)]
                yield fragments.pairs(bait, fragments.find(other), count)
    except pa.ArrowInvalid as error:
        raise InputError(f"{folder / TABLE} is truncated or damaged: {error}") from None


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    integers = [field.name for field in schema if pa.types.is_integer(field.type)]
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=[name for name in _REPETITIVE if name in schema.names],
        column_encoding=dict.fromkeys(integers, "DELTA_BINARY_PACKED"),
        write_statistics=["baitID"],  # So that readers can skip to a bait.
    )


def _scored(
    sample: FittedSample, block: int, weights: Weights, normalizer: float
) -> tuple[np.ndarray, pa.Table]:
    fragments, settings, model = sample.design.fragments, sample.design.settings, sample.background
    pairs = sample.covered(block)
    keys, pool = pairs.keys, model.other_pools.index[pairs.other]
    means, noise, log_p = model.test(pairs)
    log_prior, cis = np.full(len(pairs), weights.log_prior(np.array(np.nan))), ~pairs.trans
    log_prior[cis] = weights.log_prior(np.abs(pairs.distance[cis]))
    bins = np.minimum(pairs.bins(settings.bin_size), settings.n_bins)
    edges = np.arange(settings.n_bins) * settings.bin_size
    bin_labels = [f"({edge},{edge + settings.bin_size}]" for edge in edges]
    levels = np.append(model.levels, np.nan)[bins]
    bait_factors, other_factors = model.bait_factors[pairs.bait], model.other_factors[pool]
    scaled = whole(pairs.count / bait_factors)
    own = (replicate.blocks[block] for replicate in sample.replicates)
    columns = {
        "baitID": fragments.ids[fragments.baits][pairs.bait],
        "otherEndID": fragments.ids[pairs.other],
        "otherEndLen": fragments.length[pairs.other],
        "distSign": pa.array(pairs.distance, mask=~cis),
        "isBait2bait": fragments.is_bait[pairs.other],
        **{f"N.{k}": look_up(p.keys, p.count, keys, 0) for k, p in enumerate(own, 1)},
        "N": pairs.count,
        "distbin": _labelled(bins, bin_labels),
        "refBinMean": pa.array(levels, mask=np.isnan(levels)),
        "s_j": bait_factors,
        "s_i": other_factors,
        "NNb": scaled,
        "NNboe": whole(scaled / other_factors),
        "tlb": _labelled(pool, list(model.other_pools.labels)),
        "tblb": _labelled(model.bait_pools.index[pairs.bait], list(model.bait_pools.labels)),
        "Tmean": noise,
        "Bmean": means,
        "log.p": log_p,
        "log.w": log_prior - normalizer,
        "log.q": log_p - (log_prior - normalizer),
        "score": weights.score(log_p, log_prior),
    }
    return keys, pa.table(columns)


def _labelled(index: np.ndarray, labels: list[str]) -> pa.Array:
    codes = pa.array(index.astype(np.int32), mask=index >= len(labels))
    return pa.DictionaryArray.from_arrays(codes, labels)


def _as_text(table: pa.Table) -> pd.DataFrame:
    """All digits, and R's word for a missing value."""
    columns = {name: table[name].cast(pa.string()).fill_null("NA") for name in table.column_names}
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype, use_threads=False)
