"""The tracks and the scene of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.higlass import listings
from coolerdiff.higlass.bed2ddb import write_bed2ddb
from coolerdiff.higlass.bigwig import write_bin_track
from coolerdiff.higlass.matrix import stored_levels
from coolerdiff.higlass.places import MAX_PLACES, Place, places_of, position
from coolerdiff.higlass.scene import Scene
from coolerdiff.higlass.settings import LAYOUTS
from coolerdiff.higlass.viewconf import Viewconf, load_layout, move_to, set_options, stack_maps
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.text.tables import for_browsers, write_table
from coolerdiff.result import wording
from coolerdiff.result.calls import SIGNS, strongest_calls
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import SideMap, shown_sides
from coolerdiff.result.record import ROLES, Role, Side, side_name
from coolerdiff.result.tables import BOUNDARIES, COMPARTMENTS, COPY_NUMBER, GENES, PIXELS
from coolerdiff.units import format_bp

# Of each sign. More would make every tile slow; the BEDPE files hold them all.
MAX_CALLS = 100_000
_BIN_COLUMNS = {
    "net-change": "net_change",
    "n-calls": "n_calls",
    "factor-ratio": "log2_factor_ratio",
}
_ANALYSIS_TRACKS = {
    **{f"compartments-{part}": COMPARTMENTS.track.format(part) for part in (*ROLES, "delta")},
    **{f"insulation-{part}": BOUNDARIES.track.format(part) for part in (*ROLES, "delta")},
    "copy-number": COPY_NUMBER.track,
    "genes": GENES.track,
}
# A slope has the darkest colour if it makes this log2 change over its whole range.
_SLOPE_RANGE = 2
_LABEL_CHARACTERS = 30
# A track's name stands above its bars, and is half as high as they are.
_NAME_ROOM = 0.5


@dataclass(frozen=True)
class Tracks:
    """The track files of one resolution of a result."""

    result: ResultFolder
    resolution: int
    folder: Path

    @cached_property
    def levels(self) -> dict[str, Side]:
        """By their tilesets, if there are more than two. The scenes of format 2 have none."""
        result = self.result
        several = len(result.levels) > 2 and result.maps and result.info["format_version"] > 2
        return {f"level-{k}": own for k, own in enumerate(result.levels) if several}

    @property
    def layouts(self) -> tuple[str, ...]:
        """Those on offer, the fullest first. Only the bands have room for many levels."""
        offered = LAYOUTS if self.result.maps else LAYOUTS[1:]
        return tuple(sorted(offered, key=lambda name: bool(self.levels) and name != "band"))

    @property
    def shared_files(self) -> dict[str, Path]:
        """The files that are the same at each resolution."""
        paths = {uid: self.result.path / file for uid, file in _ANALYSIS_TRACKS.items()}
        return {
            "diff": self.result.diff_path,
            **dict(zip(ROLES, self.result.maps.values(), strict=False)),
            **{uid: SideMap(self.result, own).path for uid, own in self.levels.items()},
            **{uid: path for uid, path in paths.items() if path.exists()},
        }

    @cached_property
    def files(self) -> dict[str, Path]:
        """The file of each tileset in the layouts."""
        outlined = [*SIGNS, *["stripes"] * bool(len(self._stripes))]
        return {
            **self.shared_files,
            **{uid: self.folder / f"{uid}.bed2ddb" for uid in outlined},
            **{uid: self.folder / f"{column}.bw" for uid, column in _BIN_COLUMNS.items()},
        }

    @cached_property
    def _stripes(self) -> pd.DataFrame:
        return self.result.changed_stripes()

    @cached_property
    def _bars(self) -> dict[str, np.ndarray]:
        """The columns of the bins, with NaN in the regions that were skipped."""
        fitted = np.zeros(len(self.result.bins(self.resolution)), bool)
        for region in self.result.level(self.resolution)["fitted"]:
            fitted[slice(*region["bins"])] = True
        read = self.result.bin_column
        return {
            uid: np.where(fitted, read(column, self.resolution).astype(np.float32), np.nan)
            for uid, column in _BIN_COLUMNS.items()
        }

    def write(self) -> None:
        self.folder.mkdir(exist_ok=True)
        chromsizes, bins = self.result.chromsizes, self.result.bins(self.resolution)
        for uid, values in self._bars.items():
            write_bin_track(self.files[uid], bins, values)
        path = self.result.path_of(PIXELS, self.resolution)
        for uid, table in strongest_calls(path, MAX_CALLS).items():
            calls = table.to_pandas(strings_to_categorical=True, use_threads=False)
            p = np.maximum(calls["pvalue"].to_numpy(), np.finfo(float).smallest_subnormal)
            write_bed2ddb(self.files[uid], chromsizes, calls, -np.log10(p))
        if len(stripes := self._stripes):
            sizes = stripes["log2fc"].abs().to_numpy()
            write_bed2ddb(self.files["stripes"], chromsizes, stripes, sizes)

    def scene(self, layout: str | None = None, levels: Sequence[str] | str = ()) -> Scene:
        """The scene in one of the layouts, by default the fullest. Bands show the ``levels``."""
        result, bins = self.result, self.result.bins(self.resolution)
        best = listings.regions(result, self.resolution, MAX_PLACES)
        best = best if len(best) else listings.pixels(result, self.resolution, MAX_PLACES)
        places, layout = places_of(best[:MAX_PLACES], bins), layout or self.layouts[0]
        if levels and not (self.levels and layout == "band"):
            raise InputError(
                "--levels is for the layout band, of a result with three or more levels"
            )
        limits = {
            uid: _limit(values, 2 if uid == "n-calls" else 0.5)
            for uid, values in self._bars.items()
        }
        limits |= self._analysis_limits()
        ratio = f"{result.test} / {result.reference}"
        names: dict[str, str] = {role: _map_name(result, role) for role in ROLES}
        names["ratio"] = ratio if len(ratio) <= _LABEL_CHARACTERS else "test / reference"
        if result.levels:
            names["ratio"] = wording.ratio(result.info)
        # The tracks are too low for axes, so their names carry their ranges.
        names |= {uid: f"{limit:g}" for uid, limit in limits.items()}
        # The copy number is what matters in the bin factors, so it takes their place.
        shown = self.files.keys() - ({"factor-ratio"} if "copy-number" in self.files else set())
        viewconf = load_layout(layout, shown, names)
        if self.levels and layout == "band":
            uids = {own["name"]: uid for uid, own in self.levels.items()}
            chosen = shown_sides(result, levels)
            stack_maps(viewconf, {uids[own["name"]]: side_name(own) for own in chosen})
        first = places[0] if places else self._largest_chromosome()
        move_to(viewconf, *first.window(self.resolution, layout))
        self._set_scales(viewconf, limits)
        title = wording.title_in_order(result.info)
        return Scene(
            title, self._caption(), viewconf, self.files, result.chromsizes, self.resolution, places
        )

    def _analysis_limits(self) -> dict[str, float]:
        """The ends of the analyses' bars. The two sides share theirs."""
        reach = {
            uid: _reach(path) for uid, path in self.shared_files.items() if path.suffix == ".bw"
        }
        for kind in ("compartments", "insulation"):
            if sides := reach.keys() & {f"{kind}-{role}" for role in ROLES}:
                reach |= dict.fromkeys(sides, max(map(reach.__getitem__, sides)))
        least = {"copy-number": 1.0}
        return {uid: _round_up(max(value, least.get(uid, 0.2))) for uid, value in reach.items()}

    def _set_scales(self, viewconf: Viewconf, limits: dict[str, float]) -> None:
        # Finer bins would put other tests, or none, under the calls. HiGlass ignores a numeric 0.
        for uid in self.files.keys() & {*ROLES, *self.levels, "diff"}:
            zoom = sum(size > self.resolution for size in stored_levels(self.files[uid]))
            set_options(viewconf, uid, maxZoom=str(zoom))
        if self.result.slope_range != 1:
            end = float(f"{_SLOPE_RANGE / self.result.slope_range:.2g}")
            set_options(viewconf, "diff", valueScaleMin=-end, valueScaleMax=end)
        for uid, limit in limits.items():
            low = 0 if uid == "n-calls" else -limit
            high = round(limit + _NAME_ROOM * (limit - low), 6)
            set_options(viewconf, uid, valueScaleMin=low, valueScaleMax=high)

    def _caption(self) -> str:
        zoom = self.result.level(self.resolution)
        text = f"{zoom['gained']:,} gained and {zoom['lost']:,} lost pixels"
        if turned := zoom.get("differs"):
            text += f", and {turned:,} that rose and fell,"
        text += f" at {format_bp(self.resolution)}."
        if max(zoom["gained"], zoom["lost"]) > MAX_CALLS:
            text += f" The strongest {MAX_CALLS:,} of each sign are outlined."
        return text

    def _largest_chromosome(self) -> Place:
        """Where to open if nothing was called: amid the chromosome with most usable bins."""
        bins = self.result.bins(self.resolution)
        usable = np.flatnonzero(np.isfinite(self.result.bin_column("weight", self.resolution)))
        chrom, start, end = bins.locate(usable if len(usable) else np.arange(len(bins)))
        best = np.bincount(chrom).argmax()
        rows = np.flatnonzero(chrom == best)
        middle = rows[max(len(rows) // 2 - 60, 0) :][:120]
        bounds = [
            position(bins.chromsizes, bins.names[best], int(at)) for at in (0, bins.lengths[best])
        ]
        extent = [bounds[0] + int(start[middle[0]]), bounds[0] + int(end[middle[-1]])]
        return Place("", "", 0, extent, extent, bounds)


def write_tracks(folder: Path) -> None:
    """Write ``tracks/`` and ``viewconf.json`` of a result, at its leading resolution."""
    result = ResultFolder(folder)
    tracks = Tracks(result, result.resolution, result.path / File.TRACKS)
    tracks.write()
    write_table(for_browsers(result.regions()), result.path / File.REGION_TRACK)
    tracks.scene().write(result.path)


def _limit(values: np.ndarray, least: float) -> float:
    """A round end for an axis that holds all but the wildest bins."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return _round_up(max(float(np.quantile(sizes, 0.995)) if len(sizes) else 0, least))


def _reach(path: Path) -> float:
    """How far from 0 all but the wildest values of a bigWig lie."""
    file = BigWig(path)
    values = np.concatenate([file.intervals(name)[:, 2] for name in file.chromsizes])
    if not len(values):
        return 0
    return float(min(np.abs(values).max(), 2.5 * np.sqrt(np.mean(values**2))))


def _round_up(needed: float) -> float:
    unit = 10.0 ** np.floor(np.log10(needed))
    return float(f"{np.ceil(needed / unit) * unit:.1g}")


def _map_name(result: ResultFolder, role: Role) -> str:
    return f"{role.capitalize()}: {wording.short(result.side_name(role), _LABEL_CHARACTERS)}"
