"""Opening a run of any origin as a table, its settings and its design."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from coolerdiff.chicago.auditing.robject import SUFFIXES, read_r_object
from coolerdiff.chicago.auditing.table import COMPLETE, SCHEMA, PairStore
from coolerdiff.chicago.formats.counts import distinct_names
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.record import RECORD, read_record, recorded_design
from coolerdiff.chicago.formats.table import TABLE
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.replicates import Tally
from coolerdiff.chicago.settings import FILE_SETTINGS, Settings
from coolerdiff.errors import InputError
from coolerdiff.io.text.bulk import BulkTable

logger = logging.getLogger(__name__)

_PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class AuditedRun:
    """A run. Only our own folders record ``filters``, and bare tables record nothing."""

    name: str
    path: Path
    table: PairStore
    settings: Settings
    dispersion: float | None = None
    filters: Tally | None = None
    design: Design | None = None


def is_text(path: Path) -> bool:
    return not path.is_dir() and path.suffix.lower() not in (*SUFFIXES, *_PARQUET)


def open_runs(
    run: Path,
    replicates: Sequence[Path],
    design: Path | None,
    given: Mapping[str, Any],
    scratch: Path,
) -> tuple[AuditedRun, list[AuditedRun]]:
    """The main run, with its design if that is known, and the replicates' runs."""
    if run.is_dir() and not replicates:
        record = read_record(run)
        replicates = [run / "replicates" / name for name in record.get("replicates", ())]
        names = [record["name"], *(path.name for path in replicates)]
    else:
        others = [path for path in replicates if path.resolve() != run.resolve()]
        known = dict(zip([run, *others], distinct_names([run, *others]), strict=True))
        names = [known.get(path, known[run]) for path in (run, *replicates)]
    main, recorded, hint = _open(names[0], run, given, scratch / "0.parquet")
    if folder := design or hint:
        # The design's files may have moved since the run, or have other names now.
        wanted = {name: value for name, value in recorded.items() if name not in FILE_SETTINGS}
        files = {name: Path(str(recorded[name])).name for name in FILE_SETTINGS if name in recorded}
        wanted |= {name: file for name, file in files.items() if (folder / file).is_file()}
        found = open_design(folder, wanted | dict(given))
        main = replace(main, design=found, settings=found.settings)
    shared = main.settings.named() if not recorded else given
    return main, [
        main if name == main.name else _open(name, path, shared, scratch / f"{k}.parquet")[0]
        for k, (name, path) in enumerate(zip(names[1:], replicates, strict=True), 1)
    ]


def _open(
    name: str, path: Path, given: Mapping[str, Any], scratch: Path
) -> tuple[AuditedRun, dict[str, Any], Path | None]:
    """The run, the settings that it records, and the design folder that it leads to."""
    logger.debug("Reading %s", path)
    recorded: dict[str, Any] = {}
    dispersion = filters = design = None
    if path.is_dir():
        record = read_record(path)
        try:
            dispersion, filters = float(record["dispersion"]), record["filters"]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path / RECORD} is damaged: {error}") from None
        design, recorded = recorded_design(path)
        table = PairStore(path / TABLE)
    elif path.suffix.lower() in SUFFIXES:
        content = read_r_object(path)
        table = PairStore.store(lambda: [content.table], scratch, path)
        recorded, dispersion = content.settings, content.dispersion
        design = _design_beside(path, recorded.get("rmapfile"))
    else:
        table = PairStore.store(lambda: _parts(path), scratch, path)
    settings = Settings().updated(recorded | dict(given))
    design = design if design and design.is_dir() else None
    return AuditedRun(name, path, table, settings, dispersion, filters), recorded, design


def _design_beside(path: Path, rmap: Any) -> Path | None:
    """R records the rmap's path as it was given, so it may start in any folder above the run."""
    if not isinstance(rmap, str):
        return None
    places = (folder / rmap for folder in (Path(), *path.absolute().parents[:3]))
    # Unlike Path.is_file, this is False for a folder that may not be entered.
    return next((place.parent for place in places if os.path.isfile(place)), None)  # noqa: PTH113


def _parts(path: Path) -> Iterator[pa.Table]:
    if is_text(path):
        types = dict(zip(SCHEMA.names, SCHEMA.types, strict=True))
        kind = "an ibed, a peak matrix or a full CHiCAGO table"
        table = BulkTable.by_name(path, kind, types, set(types) - set(COMPLETE))
        yield from (piece for piece, _ in table.pieces())
        return
    try:
        with pq.ParquetFile(path) as file:
            names = [name for name in SCHEMA.names if name in file.schema_arrow.names]
            for batch in file.iter_batches(500_000, columns=names, use_threads=False):
                yield pa.table(batch)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is truncated, or is not a Parquet file: {error}") from None
