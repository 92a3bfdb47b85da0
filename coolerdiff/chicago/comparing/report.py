"""``report.html`` of a comparison."""

from functools import partial

import pandas as pd

from coolerdiff.chicago.auditing.report import TEMPLATES, listing, picture
from coolerdiff.chicago.comparing import figures
from coolerdiff.chicago.comparing.result import Comparison, changed_peaks
from coolerdiff.present import marks
from coolerdiff.present.page import write_page
from coolerdiff.present.sections import LISTED
from coolerdiff.present.style import drawing
from coolerdiff.result.design import heading
from coolerdiff.result.files import File
from coolerdiff.result.tables import BAITS, DIFFERS, PEAKS
from coolerdiff.result.wording import meaning, quantity, title

_BAITS_DRAWN, _NAME_WIDTH = 4, 22


def write_report(result: Comparison) -> None:
    peaks, baits = result.interactions(), result.baits()
    called = result.changed(PEAKS).sort_values("pvalue", kind="stable")
    reads = peaks[[f"normalized_{name}" for name in result.samples]].mean(axis=1)
    with drawing():
        overview = [
            picture(
                "Each peak's change against its reads. Weak peaks scatter more.",
                figures.changes,
                *(reads, peaks, "Normalized reads per sample", quantity(result.info)),
            ),
            picture(
                "The same for the cis peaks, by distance. The grey ones should lie around 0.",
                figures.changes,
                *(peaks["distSign"].abs(), peaks, "Distance", quantity(result.info), True),
            ),
        ]
        checks = [
            picture(
                "Each sample's share of the background by distance, over its share at all "
                "distances. These differences in decay were removed.",
                figures.decays,
                result,
            ),
            picture(
                "The p values should be level, but for a spike at 0 from true changes.",
                figures.p_values,
                peaks,
            ),
        ]
        drawn = [
            picture(f"Bait {bait}.", partial(figures.bait, result, bait=bait), size=(9.6, 2.8))
            for bait in called.dropna(subset="distSign")["baitID"].unique()[:_BAITS_DRAWN]
        ]
    write_page(
        result.path / File.REPORT,
        TEMPLATES / "compare.html",
        result=result,
        title=title(result.info),
        heading=heading(result.info),
        meaning=meaning(result.info),
        overview=overview,
        checks=checks,
        drawn=drawn,
        peaks=_peaks(called.head(LISTED), quantity(result.info)),
        baits=_baits(baits),
        samples=_samples(result, baits),
    )


def _short(names: pd.Series) -> list[str]:
    return [name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 1]}…" for name in names]


def _peaks(peaks: pd.DataFrame, effect: str) -> dict:
    rows = list(peaks.itertuples())
    table = {
        "Bait": _short(peaks["bait_name"]),
        "ID": [str(row.baitID) for row in rows],
        "Other end": [f"{row.chrom2}:{row.start2:,}-{row.end2:,}" for row in rows],
        "Its bait": [name.removeprefix(".") or None for name in _short(peaks["other_end_name"])],
        "Distance": ["trans" if pd.isna(d) else marks.length(abs(d)) for d in peaks["distSign"]],
        "Change": list(peaks["change"]),
        effect: list(peaks["log2fc"]),
        "q": list(peaks["qvalue"]),
    }
    return listing(pd.DataFrame(table))


def _baits(baits: pd.DataFrame) -> dict:
    baits = baits.assign(changes=changed_peaks(baits))
    baits = baits[baits["change"].isin([*BAITS.words, DIFFERS])]
    baits = baits.sort_values(["changes", "pvalue"], ascending=[False, True]).head(LISTED)
    return listing(
        baits.assign(bait_name=_short(baits["bait_name"]), baitID=baits["baitID"].astype(str)),
        {"bait_name": "Bait", "baitID": "ID", "n_tested": "Peaks", "n_gained": "Gained"}
        | {"n_lost": "Lost", "qvalue": "q of the bait"},
    )


def _samples(result: Comparison, baits: pd.DataFrame) -> dict:
    rows = [
        {
            "Sample": sample["name"],
            "Baits": sample["baits"],
            "Reads": (reads := sample["cis_reads"] + sample["trans_reads"]),
            "In trans": f"{sample['trans_reads'] / reads:.1%}",
            "SD of log2 capture": baits[f"log2_capture_{sample['name']}"].std(),
        }
        for sample in result.info["samples"]
    ]
    return listing(pd.DataFrame(rows))
