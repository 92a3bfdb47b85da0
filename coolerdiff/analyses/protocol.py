"""What an analysis provides. docs/contributing.md shows how to add one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from coolerdiff.block import Block
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.higlass.bigwig import write_bin_track
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import write_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.spans import Span
from coolerdiff.report.section import Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record
from coolerdiff.result.segments import mark_segments

Piece = TypeVar("Piece")
# Where a contrast's sides differ in copy number. It is there once every analysis has been prepared.
SEGMENTS = Key[pd.DataFrame]("segments")


@dataclass(frozen=True)
class Analysis(Generic[Piece]):
    """An instance holds the plan for one run, and travels to the workers."""

    name: ClassVar[str]
    # Whether it runs at each resolution of the pixels, and is recorded under that resolution.
    by_resolution: ClassVar[bool] = False
    resolutions: list[int]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        """Read and check the analysis' own inputs. None if the run does not ask for it.

        This and :meth:`test` raise ``Unsupported`` if the maps cannot support the analysis.
        """
        raise NotImplementedError

    def collect(self, region: FittedRegion, context: Context) -> Iterable[Piece]:
        """What to keep of a region while its pixels are at hand. No contrast is known here."""
        return ()

    def scan(self, block: Block, bins: Bins) -> Iterable[Piece]:
        """What to keep of whole rows as they are read. Only these hold the trans pixels."""
        return ()

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        """Rounds of jobs that run before :meth:`test`, where one job would be too slow."""
        return []

    def spent(self, level: FittedLevel) -> list[Key]:
        """Large scratch files that only :meth:`prepare` reads. None may be the result of a job."""
        return []

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        """Test what was collected, write the tables, and return what ``run.json`` says of it."""
        raise NotImplementedError

    def assemble(self, levels: list[FittedLevel], context: Context) -> list[Job]:
        """Jobs that run after all tests, for files that hold several resolutions."""
        return []

    def conclude(self, result: ResultFolder) -> dict[str, Any] | None:
        """Work on the finished tables of all analyses, and return what ``run.json`` says of it."""
        return None

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        """The columns of its tables, which are written empty if the analysis is skipped."""
        return {}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        """Its findings in a sentence or two. The result may not hold this analysis."""
        return []

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        """The analysis' part of the report."""
        return None

    @classmethod
    def key(cls, span: Span) -> Key[Piece]:
        return Key(cls.name).of(span)

    @classmethod
    def pieces(cls, context: Context, *spans: Span) -> Iterator[Piece]:
        """What was kept in these spans, in the order of the genome."""
        for span in spans:
            yield from context.scratch.load_each(cls.key(span))


def marked(table: pd.DataFrame, context: Context, contrast: Contrast) -> pd.DataFrame:
    """With the column that marks the rows in segments of changed copy number, if that is known."""
    scratch, key = context.scratch, SEGMENTS.of(contrast)
    return mark_segments(table, scratch.load(key)) if scratch.path(key).exists() else table


def save_table(table: pd.DataFrame, name: str, context: Context, contrast: Contrast) -> None:
    with context.scratch.writing(context.output(contrast) / name) as path:
        write_table(marked(table, context, contrast) if "change" in table else table, path)


def save_track(
    values: np.ndarray, name: str, bins: Bins, context: Context, contrast: Contrast
) -> None:
    """Write a bigWig file with one value, or NaN, for the genome's first ``bins``, or all."""
    with context.scratch.writing(context.output(contrast) / name) as path:
        write_bin_track(path, bins, values)
