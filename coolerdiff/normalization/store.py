"""Adding normalized columns to the user's own files.

HDF5 has no journal, so each file is copied, the copy gets the columns, and a rename replaces
the original. No file is replaced before every copy is complete. The columns are stamped with
the run that made them, so that the same command can finish a run that ended between two renames.
"""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import h5py
import numpy as np

from coolerdiff.engine.folder import Stage, require_space, staged_file
from coolerdiff.engine.progress import track
from coolerdiff.errors import CoolerdiffError, InputError
from coolerdiff.experiment.samples import Sample
from coolerdiff.io.bins import bin_map
from coolerdiff.io.cool.chunks import Column
from coolerdiff.io.cool.hdf5 import open_for_reading, open_for_writing
from coolerdiff.io.cool.source import Source
from coolerdiff.io.cool.writer import write_column
from coolerdiff.normalization import maps
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs, file_state
from coolerdiff.units import format_bp

# Cooler's own columns, and those that it adds when it joins bins to pixels.
_RESERVED = re.compile(r"count|bin[12]_id|balanced|(chrom|start|end|weight)[12]?")
_STAMP = "coolerdiff-run"


class ColumnStore:
    """Checks and locks the files at once; they are replaced when ``stack`` closes.

    A run that has ``more`` to write is unfinished even if every file has its columns.
    """

    def __init__(
        self, name: str, inputs: Inputs, force: bool, stack: ExitStack, more: bool
    ) -> None:
        if not re.fullmatch(r"\w[\w.-]*", name) or _RESERVED.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name the stored column: use letters, digits and underscores, "
                "and none of cooler's own column names"
            )
        self._name = name
        self._samples: Sequence[Sample] = inputs.experiment.samples
        self._resolutions = inputs.resolutions
        self._targets: dict[Path, list[tuple[int, Source]]] = {}
        for k, sample in enumerate(self._samples):
            sources = [sample.levels[size] for size in self._resolutions if size in sample.levels]
            if not sources:
                raise InputError(
                    f"{sample.name} stores none of these resolutions; use -o for others"
                )
            self._targets.setdefault(sample.finest.path.resolve(), []).extend(
                (k, s) for s in sources
            )
        self._states = {path: file_state(path) for path in self._targets}
        identity = inputs.identity([]) | {"an input file": None}  # Storing changes the files.
        text = json.dumps({name: value for name, value in identity.items() if value}, default=str)
        self._stamp = hashlib.sha256(text.encode()).hexdigest()[:16]
        taken = [self._taken(path, targets) for path, targets in self._targets.items()]
        for own in [] if force else filter(None, taken):
            if set(own.values()) != {self._stamp} or (all(taken) and not more):
                raise InputError(f"{next(iter(own))}; pass --force to replace it")
        self._stages = {p: stack.enter_context(staged_file(p, force=True)) for p in self._targets}
        needed: Counter[int] = Counter()
        for path, targets in self._targets.items():
            added = sum(4 * source.n_pixels + 8 * len(source.bins) for _, source in targets)
            needed[path.stat().st_dev] += path.stat().st_size + added
            require_space(path.parent, needed[path.stat().st_dev])

    def any_stage(self) -> Stage:
        return next(iter(self._stages.values()))

    def notes(self) -> list[str]:
        return [
            f"{sample.name} has no stored columns at {', '.join(map(format_bp, missed))}."
            for sample in self._samples
            if (missed := sorted(set(sample.levels) ^ set(self._resolutions)))
        ]

    def write(self, zooms: list[Zoom], context: Context) -> None:
        by_size = {zoom.resolution: zoom for zoom in zooms}
        for path, targets in track(list(self._targets.items()), "Storing"):
            copy = self._stages[path].path
            copy.touch(0o600)
            shutil.copyfile(path, copy)
            with open_for_writing(copy, "r+") as file:
                # One name must not hold two normalizations, so every zoom loses the old one.
                for source in self._all_zooms(targets):
                    for column in self._columns():
                        if column in file[source.group]:
                            del file[source.group][column]
                for k, source in targets:
                    self._add(
                        file[source.group], source, k, by_size[source.bins.resolution], context
                    )
            with suppress(PermissionError):  # Only root can give a file away.
                os.chown(copy, path.stat().st_uid, -1)
            with copy.open("rb") as written:  # Now, so that the renames follow one another at once.
                os.fsync(written.fileno())
        for path, state in self._states.items():
            if file_state(path) != state:
                raise CoolerdiffError(f"{path} changed during the run, so nothing was stored")

    def _taken(self, path: Path, targets: list[tuple[int, Source]]) -> dict[str, str | None]:
        """The stamp of each column that is in the way."""
        if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            raise InputError(f"{path} or its folder is read-only; use -o instead of --store")
        with open_for_reading(path) as file:
            return {
                f"{source} already has {column}": file[source.group][column].attrs.get(_STAMP)
                for source in self._all_zooms(targets)
                for column in self._columns()
                if column in file[source.group]
            }

    def _all_zooms(self, targets: list[tuple[int, Source]]) -> list[Source]:
        return [source for k in dict(targets) for source in self._samples[k].levels.values()]

    def _columns(self) -> tuple[str, str]:
        return f"pixels/{self._name}", f"bins/{self._name}_weight"

    def _add(self, group: h5py.Group, source: Source, k: int, zoom: Zoom, context: Context) -> None:
        moved = bin_map(source.bins, zoom.bins)
        model, depths = zoom.model(context.scratch), maps.Depths.of(zoom, context)
        weights = np.where(moved >= 0, maps.weights(model, context.maps[k])[moved], np.nan)
        with source.open() as tables:
            weights = weights[tables.stored_bins]
        write_column(group, self._columns()[1], weights).attrs.update(maps.weight_attrs(zoom))

        in_weights = maps.group_factor(model, context.maps[k])
        chrom = source.bins.chrom_of(np.arange(len(source.bins)))
        values = Column(group, self._columns()[0], np.dtype(np.float32))
        with source.open() as tables:
            for start in range(0, source.n_pixels, context.chunksize):
                stop = min(start + context.chunksize, source.n_pixels)
                bin1, bin2 = tables.bin_ids(1, start, stop), tables.bin_ids(2, start, stop)
                factors = np.where(chrom[bin1] == chrom[bin2], depths.cis[k], depths.trans[k])
                i, j = np.minimum(moved[bin1], moved[bin2]), np.maximum(moved[bin1], moved[bin2])
                fitted = (i >= 0) & (j < model.contig_stop[i])
                i, j = i[fitted], j[fitted]
                factors[fitted] = model.factors(i, j)[:, k] / (in_weights[i] * in_weights[j])
                values.append(tables.counts(start, stop) / factors)
        values.close()
        for column in self._columns():
            group[column].attrs[_STAMP] = self._stamp
