"""What an analysis provides. docs/contributing.md shows how to add one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Self

import pandas as pd

from coolerdiff.analyses.question import Question
from coolerdiff.block import Block
from coolerdiff.engine.jobs import Job
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import TABLES, Table
from coolerdiff.stats.rows import Measurements


@dataclass(frozen=True)
class Analysis:
    """An instance holds the plan for one run. Its fields are plain values or DataFrames, since
    they are stored with the measurements.

    The methods up to :meth:`look_again` may read the maps, and know no contrast. The others know
    only what was stored, and are all that ``retest`` runs.
    """

    name: ClassVar[str]
    resolutions: list[int]

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        """Read and check the analysis' own inputs. None if the run has no use for it.

        This and :meth:`test` raise ``Unsupported`` if the maps cannot support the analysis.
        """
        raise NotImplementedError

    def measure(self, contig: FittedContig, context: Context) -> Iterable[Measurements]:
        """What to keep of a contig, while its pixels are at hand."""
        return ()

    def scan(self, block: Block, bins: Bins) -> Iterable[Measurements]:
        """What to keep of whole rows as they are read. Only these hold the trans pixels."""
        return ()

    def look_again(self, zoom: Zoom, context: Context) -> Iterable[Measurements]:
        """What more to keep, once the whole genome has been measured."""
        return ()

    def with_genes(self, genes: pd.DataFrame, chromsizes: dict[str, int]) -> Self:
        """The plan, if ``retest`` is given other genes."""
        return self

    def prepare(self, question: Question) -> list[list[Job]]:
        """Rounds of jobs that run before any :meth:`test`, where one job would be too slow."""
        return []

    def among(self, others: Sequence[tuple["Analysis", Question]]) -> Self:
        """The plan for :meth:`test`, if that needs what other analyses measured."""
        return self

    def test(self, question: Question) -> dict[str, Any]:
        """Test what was measured, write the tables, and return what ``run.json`` says of it."""
        raise NotImplementedError

    def conclude(self, result: ResultFolder) -> dict[str, Any] | None:
        """Work on the finished tables of all analyses, and return what ``run.json`` says of it."""
        return None

    @classmethod
    def tables(cls) -> list[Table]:
        return [table for table in TABLES.values() if table.owner == cls.name]

    @classmethod
    def by_resolution(cls) -> bool:
        """Whether it runs at each resolution of the pixels, and is recorded under that."""
        return all(table.by_resolution for table in cls.tables())


def analysis_of(owner: str) -> type[Analysis]:
    """The class ``CopyNumber`` of the module ``copy_number``, and so on."""
    return getattr(import_module(f"{__package__}.{owner}"), owner.title().replace("_", ""))
