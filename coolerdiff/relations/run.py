"""``relate``: reading the user's files, asking the questions, and writing the folder."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.comparison.record import provenance
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.aliases import with_aliases
from coolerdiff.io.text.expression import read_expression
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.genes import read_genes
from coolerdiff.io.text.named import Named, named_files
from coolerdiff.io.text.records import write_json
from coolerdiff.io.text.tables import load_table, write_table
from coolerdiff.plan.inputs import paths_of
from coolerdiff.relations.anchors import NEITHER, PROMOTER, classed_loops
from coolerdiff.relations.features import EXPRESSION, Feature, Genes, Peaks, Track
from coolerdiff.relations.links import LINKS, write_links
from coolerdiff.relations.questions import ask, findings, relations_table
from coolerdiff.relations.spans import Spans
from coolerdiff.relations.study import Study, open_study
from coolerdiff.result import design, tables, wording
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Record, side_name

WAYS_ROUND = {"test/reference": 1, "reference/test": -1}
_RELATIONS = "relations.tsv"
# A track is averaged in bins of a third of the narrowest place, but in no more bins than this.
_MOST_BINS = 1_000_000


@dataclass(frozen=True)
class Relations:
    """What :func:`relate` wrote.

    Attributes
    ----------
    path
        The folder.
    table
        A row for each answer, as in ``relations.tsv``.
    """

    path: Path
    table: pd.DataFrame = field(repr=False)
    _summary: str = field(repr=False)

    def summary(self) -> str:
        """What the command prints."""
        return self._summary

    def genes(self) -> pd.DataFrame:
        """The genes with their expression. It has no rows if there were no genes."""
        return load_table(self.path / tables.GENES.file)

    def loops(self) -> pd.DataFrame:
        """The loops, each with the ``class`` of its anchors."""
        return load_table(self.path / tables.LOOPS.file)

    def links(self) -> pd.DataFrame:
        """Each pair of a promoter and a peak within 1 Mb. It needs genes and peaks."""
        return load_table(self.path / LINKS)


def relate(
    result: PathLike,
    output: PathLike,
    *,
    expression: TableLike | None = None,
    fold_change: str | None = None,
    peaks: Named | None = None,
    track: Named | None = None,
    genes: TableLike | None = None,
    chrom_alias: TableLike | None = None,
    links: bool = True,
    report: bool = True,
    force: bool = False,
) -> Relations:
    """Test whether the folding changed together with expression, peaks or tracks.

    Parameters
    ----------
    result
        A result of :func:`compare` or of ``chicago.compare``, or its folder.
    output
        The folder to write. It appears whole or not at all.
    expression
        A table of DESeq2, edgeR or limma. ``"file.tsv::NAME"`` names its column of fold changes.
    fold_change
        ``"test/reference"`` or ``"reference/test"``: which way round that table is. By default the
        first, unless its columns of samples show the second.
    peaks, track
        Each name's file, or its files of the reference and of the test side. Peaks are BED,
        narrowPeak or broadPeak, and tracks bigWig or bedGraph.
    genes
        An annotation, in place of the result's genes or its baits' names.
    chrom_alias
        A table of other names for the chromosomes.
    links
        Test each promoter with each peak within 1 Mb.
    report
        Draw the figures and write ``report.html``.
    force
        Replace an earlier output.

    Returns
    -------
    Relations
        The answers, and the other tables.

    Raises
    ------
    InputError
        If the table joins almost no gene, or if a file is of another assembly.

    Examples
    --------
    >>> ctcf = {"CTCF": ("wt.narrowPeak", "ko.narrowPeak")}
    >>> found = coolerdiff.relate("out", "function", expression="deseq2.tsv", peaks=ctcf)
    >>> found.table.query("qvalue < 0.05")
    """
    peak_files, track_files = _named("--peaks", peaks), _named("--track", track)
    names = [name.casefold() for name, _ in peak_files + track_files]
    names += [EXPRESSION, PROMOTER, NEITHER]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the name {twice[0]} is taken; give each set of peaks or track its own")
    if expression is None and not peak_files and not track_files:
        raise InputError("give --expression, --peaks or --track")
    if fold_change is not None and (expression is None or fold_change not in WAYS_ROUND):
        raise InputError(f"--fold-change goes with --expression, and is {' or '.join(WAYS_ROUND)}")
    study = open_study(result)
    record = study.result.info
    study = replace(study, chromosomes=with_aliases(study.chromosomes, chrom_alias))
    if not study.structures and not (peak_files and links):
        raise InputError(
            f"{os.fspath(result)} has no tested compartments, boundaries, loops or other "
            f"structures to relate. {' '.join(study.chromosomes.notes)}".strip()
        )
    sources = [source for _, own in peak_files + track_files for source in own]
    inputs = paths_of(result, expression, genes, chrom_alias, *sources)
    with staged_folder(output, force=force, inputs=inputs) as stage:
        chromosomes, features, notes = study.chromosomes, list[Feature](), []
        known = study.genes
        if genes is not None:
            known = read_genes(genes, chromosomes)[["gene", "chrom", "tss", "strand", "gene_id"]]
        if known is None or known.empty:
            if expression is not None:
                raise InputError(f"{os.fspath(result)} has no genes; give --genes")
            known = pd.DataFrame(columns=["gene", "chrom", "tss", "gene_id"])
            notes.append("Without --genes there are no promoters, and gene density is not matched.")
        promoters = Spans.of(known, chromosomes, "tss", "tss")
        if expression is not None:
            known = _with_expression(known, expression, fold_change, record, notes)
            values = (known[f"expression_{own}"].to_numpy() for own in ("log2fc", "mean"))
            features.append(Genes(promoters, *values))
        sets = [Peaks.read(name, own, chromosomes) for name, own in peak_files]
        notes += [own.summary() for own in sets]
        features += sets
        features += [Track.read(name, x, chromosomes, _bins(study)) for name, x in track_files]

        linked = write_links(stage.path / LINKS, study, known, sets if links else [])
        answers = ask(study.structures, features, promoters)
        write_table(table := relations_table(answers, study.fdr), stage.path / _RELATIONS)
        write_table(known, stage.path / tables.GENES.file)
        write_table(classed_loops(study, promoters, sets), stage.path / tables.LOOPS.file)
        found = findings(answers, study.fdr) + linked
        if linked and isinstance(study.result, ResultFolder):
            notes += filter(None, [wording.relative_to(record)])
        notes += chromosomes.notes
        if "term" in record:
            notes.append(
                f"A place's change is its {wording.quantity(record)}. To relate one pair of "
                "levels, run retest with --contrast first."
            )
        heading, run = design.heading(record), provenance("relate")
        write_json(run | {"kind": "relate", "result": study.result.path}, stage.path / File.RECORD)
        if report:
            from coolerdiff.relations.report import write_report

            texts = {
                "heading": heading,
                "findings": found,
                "notes": notes,
                "command": run["command"],
            }
            write_report(stage.path, answers, study.fdr, title=wording.title(record), **texts)
        lines = [*heading, "", *(f"* {x}" for x in found), "", *(f"- {x}" for x in notes)]
        summary = "\n".join(lines).strip()
        (stage.path / "summary.txt").write_text(summary + "\n", "utf-8", "replace")
    return Relations(Path(output).resolve(), table, summary)


def _named(option: str, given: Named | None) -> list[tuple[str, list[TableLike]]]:
    """The names become those of columns and files."""
    named = list(named_files(given or ()))
    for name, sources in named:
        if not re.fullmatch(r"\w[\w.+-]{0,39}", name) or len(sources) not in (1, 2):
            raise InputError(
                f"{option} takes NAME=FILE or NAME=REFERENCE_FILE,TEST_FILE, with a name of at "
                f"most 40 letters, digits and _.+-; see {name!r}"
            )
    return named


def _bins(study: Study) -> Bins:
    sizes = study.chromosomes.sizes
    narrowest = min(
        (int(np.median(x.sites.end - x.sites.start)) for x in study.structures), default=0
    )
    stored = study.chromosomes.bin_size
    size = max(narrowest // 3, sum(sizes.values()) // _MOST_BINS)
    return Bins(sizes, stored * max(1, size // stored))


def _with_expression(
    genes: pd.DataFrame, source: TableLike, way: str | None, record: Record, notes: list[str]
) -> pd.DataFrame:
    sides = [record[role] for role in ROLES]
    names = [[x for x in (side["name"], *side["samples"]) if x not in ROLES] for side in sides]
    found = read_expression(source, genes, [] if "term" in record else names)
    sign = WAYS_ROUND[way] if way else found.sign or 1
    values = found.values.assign(log2fc=sign * found.values["log2fc"])
    over = " over ".join(map(side_name, sides[::-sign]))
    if "term" in record:
        over = f"the {'rise' if sign > 0 else 'fall'} of expression {wording.direction(record)}"
    if way:
        why = "as you said" + ", though its columns of samples show the reverse" * (
            found.sign == -sign
        )
    elif found.sign:
        why = "as its columns of samples show"
    else:
        why = "which is assumed; if it is the reverse, give --fold-change reference/test"
    risen = values[values["log2fc"] > 0].sort_values(["qvalue", "log2fc"], ascending=[True, False])
    notes.append(
        f"{values['log2fc'].count():,} of the maps' {len(genes):,} genes joined the "
        f"{found.n_rows:,} fold changes in {found.source}."
    )
    notes.append(
        f"Its column {found.column} was taken as {over}, {why}."
        + f" So these rose {wording.direction(record)}: "
        f"{', '.join(genes['gene'][risen.index[:3]])}." * bool(len(risen))
    )
    return genes.assign(**values.add_prefix("expression_"))
