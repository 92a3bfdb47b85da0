"""The description of each table of a result.

Its writer, reader and empty header, its line in the summary, its section of the report, its list in
the viewer and its plots all come from here, and so do the choices of ``--analyses``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

UNCHANGED = ("none", "untested")
ALL = "all"
# The change of a row that rose and also fell, and the pattern of a changed row that follows none.
DIFFERS, NO_PATTERN = "differs", "other"
_BED = "chrom:text start:int end:int"
_BEDPE = "chrom1:text start1:int end1:int chrom2:text start2:int end2:int"
_TEST = "se pvalue qvalue change:text"
_BY_DISTANCE = ("max_dist", "ignore_diags", "min_count")


@dataclass(frozen=True)
class Plot:
    """``coolerdiff plot <name>``, which the function of that name in ``present/figures/`` draws.

    Without such a function, it is the plain picture of its table. ``captions`` names the panels
    that the report shows, or has one caption under ``""``. A ``wide`` panel fills the line, and a
    ``ranged`` plot takes ``--range``. One that is not ``levelled`` takes no ``--levels``.
    """

    name: str
    summary: str
    captions: Mapping[str, str]
    wide: Sequence[str] = ()
    ranged: bool = False
    levelled: bool = True


@dataclass(frozen=True)
class Table:
    """
    Attributes
    ----------
    name
        As ``--min-lfc``, the plots and the viewer call it.
    file
        ``{}`` stands for the resolution, in a table that each resolution of the pixels has.
    columns
        Each is a fraction, or else ``:text``, ``:int``, or ``:count`` for a number as it was read.
        ``*`` stands for each sample, and ``?`` marks a column that may be absent.
    owner
        The module of ``analyses/`` that writes it, and its key under ``analyses`` in ``run.json``.
    analysis
        The word of ``--analyses`` that asks for it, if any does.
    options
        Those that act on this table, among the ones that do not act on all.
    effect, quantity
        The column of the change, and what changed in words. Other tables are not tested.
    words
        ``change`` for a rise and for a fall of the effect, and then any further words.
    nouns
        What one row is called, and what several are.
    counts
        The key of the owner's findings that counts each ``change``, unless they do so themselves.
    sentence, method
        For the summary, and for the report. Both are filled from the findings, and know the bin
        ``size`` and the ``direction``. ``present/sentences.py`` has the less regular ones.
    paper, least
        For ``methods.md``: how it was tested, filled in the same way and without a full stop; and
        the name of its least change in ``stats/assumed.py``.
    sides
        The prefix of two columns with each side's value, if there are such.
    shown
        Further columns for the report's list, with their headings.
    track
        A file for genome browsers. ``{}`` stands for ``reference``, ``test`` and ``delta``.
    """

    name: str
    file: str
    columns: str
    owner: str
    analysis: str = ""
    options: Sequence[str] = ()
    effect: str = ""
    quantity: str = "contact"
    words: Sequence[str] = ("gained", "lost")
    nouns: Sequence[str] = ()
    counts: str = ""
    title: str = ""
    sentence: str = ""
    method: str = ""
    paper: str = ""
    least: str = ""
    sides: str = ""
    shown: Mapping[str, str] = field(default_factory=dict)
    plots: Sequence[Plot] = ()
    track: str = ""

    @property
    def by_resolution(self) -> bool:
        return "{}" in self.file

    @property
    def has_places(self) -> bool:
        return self.columns.startswith((_BED, _BEDPE)) or self is FEATURES

    @property
    def components(self) -> str:
        """The key of the owner's findings that holds the samples' principal components."""
        return f"{self.name}_components"

    @property
    def sizes(self) -> str:
        """The key of the owner's findings that says how large the calls are, or could have been."""
        return f"{self.name}_sizes"

    def at(self, resolution: int | None) -> str:
        return self.file.format(resolution)

    def level_track(self, stem: str) -> str:
        """That of a level between the first and the last, which are the two sides."""
        return self.track.format(f"level_{stem}")

    def of_sample(self, prefix: str, sample: str) -> str:
        """The name of a sample's column. The sample may be named like a side that has one too."""
        taken = f"{prefix}_{sample}" in self.columns.split()
        return f"{prefix}_sample_{sample}" if taken else f"{prefix}_{sample}"

    def types(self, samples: Sequence[str], levels: Sequence[str] = ()) -> dict[str, str]:
        """Each column's type, in their order. ``levels`` are those of ``--test`` but the first."""
        types: dict[str, str] = {}
        for column in self.columns.split():
            name, _, kind = column.removesuffix("?").partition(":")
            if name == "se":
                types |= {f"{self.effect}_{level}": "float" for level in levels}
            each = [self.of_sample(name[:-2], own) for own in samples] if "*" in name else [name]
            types |= dict.fromkeys(each, kind or "float")
        if self.effect and len(levels) > 1 and self in TABLES.values():
            types |= {"change": "text", "pattern": "text"}
        return types

    def arranged(
        self, columns: Mapping[str, Any], samples: Sequence[str], levels: Sequence[str] = ()
    ) -> dict[str, Any]:
        """In this table's order. A name such as ``raw_*`` has values with a column per sample."""
        each: dict[str, Any] = {}
        for name, values in columns.items():
            own = [self.of_sample(name[:-2], x) for x in samples] if name.endswith("_*") else []
            each |= dict(zip(own, values.T, strict=True)) if own else {name: values}
        order = self.types(samples, levels)
        return {name: each[name] for name in order if name in each or not self.optional(name)}

    def optional(self, column: str) -> bool:
        return any(x.startswith(f"{column}:") and x.endswith("?") for x in self.columns.split())

    def counted(self, findings: Mapping[str, Any]) -> dict[str, int]:
        """How many rows have each ``change``, from the owner's findings."""
        own = findings.get(self.counts, {}) if self.counts else findings
        words = (*self.words, DIFFERS, "none")
        return {word: own.get(word, own.get("change") == word) for word in words}


OVERALL = Table(
    "overall",
    "overall.tsv",
    f"structure:text subset:text n:int value_* value_reference value_test log2fc {_TEST} low high",
    owner="overall",
    paper="Each kind of structure was also tested as a whole, with one value for each sample",
    effect="log2fc",
    words=("stronger", "weaker", "longer", "shorter"),
    title="Overall",
    method="Each structure is tested as a whole, with one value for each sample. That can show a "
    "small change that all loops or boundaries share, where no single one is called.",
    plots=[
        Plot(
            "overall",
            "The change of each structure as a whole, with its interval.",
            {"": "Rows in colour were called. overall.tsv has each sample's value."},
            levelled=False,
        )
    ],
)
DECAY = Table(
    "decay",
    "decay.tsv",
    "dist_min:int dist_max:int share_* log2fc equal_background_log2fc n_pixels:int slope_* "
    + _TEST,
    owner="decay",
    paper="The decay of contact was tested as the share of each sample's cis reads in bands of "
    "distance",
    least="decay_least_change",
    analysis="decay",
    options=_BY_DISTANCE,
    effect="log2fc",
    quantity="share of the reads",
    nouns=("the decay of contact with distance",),
    counts="bands",
    title="Decay with distance",
    method="A band's share of each sample's raw cis reads is tested. Shares add up to one, so a "
    "loss at one distance is a gain at the others. Random ligation lifts the far end of the curve "
    "and the trans share; a change that it could explain is not called. The normalization removes "
    "these differences, so the other analyses do not repeat them.",
    plots=[
        Plot(
            "scaling",
            "Contact probability by distance, its slope, and its tested change.",
            {
                "probability": "Each sample's raw reads in a pixel, at equal depth.",
                "slope": "Loop extrusion makes a hump, near the size of its loops.",
                "log2fc": "A band is called only if it also changed at equal background.",
            },
            wide=["log2fc"],
        )
    ],
    track="tracks/decay_{}.bw",
)
COMPONENTS = 5
"""How many patterns of a chromosome are offered as its compartments."""
_SADDLE_CAPTION = "Bins are in the order of their score. Red corners mean that like meets like."
COMPARTMENTS = Table(
    "compartments",
    "compartments.tsv",
    f"{_BED} score_reference score_test delta score_* phased:int {_TEST}",
    owner="compartments",
    paper="Bins of {size} were scored by their long-range contact with the two compartments of a "
    "pooled eigenvector (Lieberman-Aiden et al. 2009), and these scores were tested",
    least="compartment_least_change",
    analysis="compartments",
    options=("ignore_diags", "phasing_track", "component", "flip"),
    effect="delta",
    quantity="compartment score",
    words=("more_A", "more_B", "B_to_A", "A_to_B", "switched", "shifted"),
    nouns=("compartment bin", "compartment bins"),
    counts="bins",
    title="Compartments",
    sides="score",
    shown={"score_reference": "Reference", "score_test": "Test"},
    plots=[
        Plot(
            "compartments",
            "Each side's or level's compartment scores along the genome.",
            {"": "Scores around the largest change. Bins that changed are shaded."},
            wide=[""],
            ranged=True,
        ),
        Plot(
            "saddle",
            "Saddle plots of each side or level, and their difference.",
            {
                "reference": _SADDLE_CAPTION,
                "test": _SADDLE_CAPTION,
                "log2fc": "Red corners on the diagonal mean a stronger plaid on the test side.",
            },
        ),
        Plot(
            "compartment_scores",
            "Each bin's compartment score on one side against the other.",
            {"": "A dot is a bin. Those in the upper left and lower right changed their sign."},
        ),
    ],
    track="tracks/compartments_{}.bw",
)
COMPARTMENT_STRENGTH = Table(
    "strength",
    "compartment_strength.tsv",
    f"strength_reference strength_test strength_* log2fc {_TEST}",
    owner="compartments",
    paper="The strength of the compartments was tested as (AA + BB) / (AB + BA)",
    least="strength_least_change",
    analysis="compartments",
    effect="log2fc",
    quantity="strength",
    words=("stronger", "weaker"),
    nouns=("the strength of the compartments",),
    counts="strength",
)
SADDLE = Table(
    "saddle",
    "saddle.tsv",
    "class1:int class2:int ratio_reference ratio_test ratio_*",
    "compartments",
)
BOUNDARIES = Table(
    "boundaries",
    "boundaries.tsv",
    f"{_BED} insulation_reference insulation_test delta prominence score_* {_TEST}",
    owner="boundaries",
    paper="Boundaries were found at {size} as dips in the mean insulation score (Crane et al. "
    "2015), with a window of {window:bp}, and their scores were tested",
    least="boundary_least_change",
    analysis="boundaries",
    options=("max_dist", "ignore_diags", "window"),
    effect="delta",
    quantity="log2 insulation score",
    words=("weaker", "stronger"),
    nouns=("boundary", "boundaries"),
    title="Boundaries",
    sentence="of {found:,} found at {size}, {stronger:,} became stronger and {weaker:,} weaker "
    "{direction}.",
    method="A bin's insulation score is the log2 of the contact that crosses it within {window:bp} "
    "on each side, relative to a typical bin. Boundaries are the dips of the mean score. One is "
    "stronger if less contact crosses it {direction}.",
    sides="insulation",
    plots=[
        Plot(
            "boundaries",
            "Each boundary's insulation on one side against the other.",
            {"": "Each dot is a boundary. Those below the line are stronger on the test side."},
        ),
        Plot(
            "insulation",
            "Each side's or level's insulation along a range, with what changed there.",
            {"": "The scores, with the boundaries and the domains (shaded) that changed."},
            ranged=True,
        ),
    ],
    track="tracks/insulation_{}.bw",
)
DOMAINS = Table(
    "domains",
    "domains.tsv",
    f"{_BED} log2fc name:text? log2fc_contact raw_*:count {_TEST}",
    owner="domains",
    paper="Domains were tested as the contact within them over that with their surroundings",
    least="domain_least_change",
    analysis="boundaries",
    options=(*_BY_DISTANCE, "domains"),
    effect="log2fc",
    quantity="enrichment over the surroundings",
    nouns=("domain", "domains"),
    title="Domains",
    method="A domain's strength is the contact within it, over its contact with the bins beyond "
    "its neighbours. The column log2fc_contact has the change of the first alone, which balancing "
    "makes small.",
    plots=[
        Plot(
            "domains",
            "Each domain's fold change against its length.",
            {"": "Each dot is a domain. Those above zero stand out more on the test side."},
        )
    ],
)
DOMAIN_CHANGES = Table(
    "domain_changes",
    "domain_changes.tsv",
    f"{_BED} boundary_reference:count boundary_test:count depth_reference depth_test delta {_TEST}",
    owner="domain_changes",
    paper="Splits, mergers and shifts of domains were tested on the same insulation scores",
    analysis="boundaries",
    effect="delta",
    quantity="log2 insulation score",
    words=("merged", "split", "shifted"),
    nouns=("change in the layout of domains", "changes in the layout of domains"),
    title="Domain changes",
    method="Two domains merged if the boundary between them became weaker, and at most a third of "
    "its dip is left. A split is the reverse. A boundary shifted if its old place lost insulation, "
    "and a place nearby gained it.",
    shown={"boundary_reference": "Boundary, reference", "boundary_test": "Boundary, test"},
)
LOOPS = Table(
    "loops",
    "loops.bedpe",
    f"{_BEDPE} enrichment_reference enrichment_test log2fc log2fc_contact width:int raw_*:count "
    + _TEST,
    owner="loops",
    paper="Loops were found on the pooled maps at {size}, and their enrichment over their "
    "surroundings was tested",
    least="loop_least_change",
    analysis="loops",
    options=_BY_DISTANCE,
    effect="log2fc",
    quantity="enrichment over the surroundings",
    nouns=("loop", "loops"),
    title="Loops",
    sentence="of {found:,} found at {size}, {gained:,} gained and {lost:,} lost strength "
    "{direction}.",
    method="Loops are found on the pooled maps. A loop's strength is its enrichment over its "
    "surroundings, so one that only follows the domain around it is not called.",
    sides="enrichment",
    plots=[
        Plot(
            "loops",
            "Each loop's enrichment on one side against the other.",
            {"": "Each dot is a loop. Those above the line are stronger on the test side."},
        ),
        Plot(
            "pileup",
            "The mean map around the gained, the lost and the other loops.",
            {"": "The mean observed over expected around the loops of each kind, and its change."},
        ),
    ],
    track="tracks/loops.bedpe",
)
PILEUPS = Table(
    "pileups",
    "pileups.tsv",
    "change:text n_loops:int offset1:int offset2:int oe_reference oe_test",
    "loops",
)
STRIPES = Table(
    "stripes",
    "stripes.bedpe",
    f"{_BEDPE} anchor:int direction:text enrichment_reference enrichment_test log2fc z "
    f"raw_*:count {_TEST}",
    owner="stripes",
    paper="Stripes were found on the pooled maps at {size}, and their enrichment over their "
    "flanks was tested",
    least="stripe_least_change",
    analysis="stripes",
    options=_BY_DISTANCE,
    effect="log2fc",
    quantity="enrichment over the flanks",
    nouns=("stripe", "stripes"),
    title="Stripes",
    sentence="of {found:,} tested at {size} ({clear:,} clear, the others faint), {gained:,} gained "
    "and {lost:,} lost strength {direction}.",
    method="A stripe is a line of contacts from one anchor, up or down the chromosome. A CTCF site "
    "makes one while it holds cohesin. Stripes are found on the pooled maps, and measured against "
    "the rows on either side, so a changed domain or a single changed loop is not called.",
    sides="enrichment",
    shown={"direction": "Direction"},
    plots=[
        Plot(
            "stripes",
            "Each stripe's enrichment on one side against the other.",
            {"": "Each dot is a stripe. Those above the line are stronger on the test side."},
        )
    ],
    track="tracks/stripes.bedpe",
)
SITES = Table(
    "sites",
    "sites.tsv",
    f"{_BED} what:text stripe_up:text stripe_down:text boundary:text loops_gained:int "
    "loops_lost:int n_changes:int least_qvalue",
    owner="sites",
    analysis="stripes",
    title="Sites",
    method="One CTCF site can make a stripe, a boundary and several loops. Here the changes that "
    "share an anchor are told once, and the sites with the most kinds of change come first.",
    shown={"what": "What changed"},
)
REGIONS = Table(
    "regions",
    "regions.{}.bedpe",
    f"{_BEDPE} log2fc n_pixels:int summit_start1:int summit_end1:int summit_start2:int "
    f"summit_end2:int summit_log2fc summit_pvalue summit_qvalue {_TEST}",
    owner="regions",
    paper="Changed regions were found by testing the sums of tiles of several sizes",
    least="tile_least_change",
    analysis="pixels",
    effect="log2fc",
    nouns=("region", "regions"),
)
PIXELS = Table(
    "pixels",
    "calls.{}.bedpe",
    f"{_BEDPE} log2fc se pvalue qvalue raw_*:count normalized_*",
    owner="pixels",
    paper="Pixels with a mean of at least {reads:g} reads were tested at {sizes}",
    analysis="pixels",
    options=(*_BY_DISTANCE, "dispersion"),
    effect="log2fc",
    nouns=("pixel", "pixels"),
)
FEATURES = Table(
    "features",
    "features.{}.bedpe",
    f"log2fc {_TEST} raw_*:count normalized_* untested_reason:text enrichment_reference "
    "enrichment_test log2fc_enrichment qvalue_contact",
    owner="features",
    paper="Pairs of loci from a given list were tested as the sums of their reads",
    options=(*_BY_DISTANCE, "dispersion", "flank"),
    effect="log2fc",
    nouns=("of your features", "of your features"),
    counts="features",
    title="Your features",
    method="A feature is tested as the sum of its reads, but one that only follows its "
    "surroundings is not called. The table says why any could not be tested. Their false discovery "
    "rate is over this list alone.",
)
TRANS = Table(
    "trans",
    "trans.bedpe",
    f"{_BEDPE} log2fc {_TEST}",
    owner="trans",
    paper="Contacts between chromosomes were tested at {size}",
    analysis="trans",
    options=("min_count", "dispersion"),
    effect="log2fc",
    nouns=("trans pixel", "trans pixels"),
    title="Trans contacts",
    method="A change is relative to all the trans contacts of its two bins, so copy number and a "
    "library's share of trans reads make none. The arms that a translocation joins are not tested "
    "against each other.",
    plots=[
        Plot(
            "trans",
            "The change of the contacts between chromosomes.",
            {"": "Grey was not tested. Above the diagonal, dots mark the calls."},
        )
    ],
)
CHROMOSOME_PAIRS = Table(
    "chromosome_pairs",
    "chromosome_pairs.tsv",
    f"chrom1:text chrom2:text log2fc {_TEST}",
    owner="trans",
    analysis="trans",
    effect="log2fc",
    nouns=("pair of chromosomes", "pairs of chromosomes"),
    counts="pairs",
    shown={"chrom1": "One", "chrom2": "The other"},
)
COPY_NUMBER = Table(
    "copy_number",
    "copy_number.tsv",
    f"{_BED} log2_ratio",
    owner="copy_number",
    title="Copy number",
    method="These stretches have more or fewer reads at all distances, and the normalization took "
    "that out. In the other tables, the column copy_number marks the rows that lie in one.",
    shown={"log2_ratio": "log2 ratio"},
    plots=[
        Plot(
            "copy_number",
            "The segments that differ in copy number, along the genome.",
            {
                "": "Coloured bars differ in copies. Black ones differ in coverage, which "
                "visibility could explain. Grey dots are the bin factors that were removed."
            },
            wide=[""],
            levelled=False,
        )
    ],
    track="tracks/copy_number.bw",
)
REARRANGEMENTS = Table(
    "rearrangements",
    "rearrangements.bedpe",
    f"{_BEDPE} kind:text side:text found_in:text enrichment",
    owner="rearrangements",
    title="Rearrangements",
    method="From such a breakpoint, contacts between two chromosomes decay as they do within one. "
    "This is not a test, and an error in the assembly looks the same on both sides.",
    shown={"found_in": "Found in"},
)
LOCI = Table(
    "loci",
    "loci.tsv",
    f"locus:int {_BED} what:text n_genes:int genes:text lead_gene:text compartment_delta score "
    "pvalue qvalue",
    owner="genes",
    shown={"what": "What changed", "n_genes": "Called genes", "qvalue": "q"},
)
GENES = Table(
    "genes",
    "genes.tsv",
    "gene:text chrom:text tss:int strand:text gene_id:text what:text",
    owner="genes",
    paper="Genes were tested for a large change of folding at their promoter, and genes that"
    " share a bin counted once",
    title="Genes",
    method="A gene is called if a structure at its promoter changed by more than a least amount: "
    "1.2-fold for a boundary or a stripe, 1.5-fold for its compartment or a loop, and twofold for "
    "a single contact. Genes that share a bin count once in the false discovery rate, and called "
    "neighbours form one locus. The maps cannot tell which gene of a locus matters, or how it is "
    "expressed.",
    shown={
        "gene": "Gene",
        "compartment_change": "Compartment",
        "compartment_delta": "Its change",
        "boundary": "Nearest boundary",
        "stripe_change": "Stripe",
        "contact": "Contact",
        "contact_log2fc": "Its log2fc",
        "partner_genes": "Genes at its other end",
    },
    plots=[
        Plot(
            "genes",
            "Each gene's score along the genome, with the first loci named.",
            {
                "": "A dot is a gene. Its score adds up the changes at its promoter. Colours tell "
                "where the compartment of a called gene moved."
            },
            wide=[""],
            levelled=False,
        )
    ],
    track="tracks/genes.bed",
)

TABLES = {table.name: table for table in list(globals().values()) if isinstance(table, Table)}
"""All of the above, in the order of the summary and the report."""
PLOTS = {plot.name: (table, plot) for table in TABLES.values() for plot in table.plots}

# The tables of a capture Hi-C comparison.
PEAKS = Table(
    "peaks",
    "interactions.tsv",
    f"baitID:int bait_name:text first_otherEndID:int last_otherEndID:int {_BEDPE} "
    f"other_end_name:text distSign log2_enrichment raw_*:count normalized_* log2fc {_TEST}",
    owner="capture",
    effect="log2fc",
    nouns=("peak", "peaks"),
)
BAITS = Table(
    "baits",
    "baits.tsv",
    f"baitID:int bait_name:text {_BED} log2_capture_* n_tested:int n_gained:int n_lost:int "
    f"n_differs:int? reason:text log2fc {_TEST}",
    owner="capture",
    effect="log2fc",
    nouns=("bait", "baits"),
)
