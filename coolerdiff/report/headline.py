"""The report's first sentence: what changed, over all analyses and resolutions."""

from coolerdiff.result.record import Record, findings

_NOT_CHANGED = ("none", "untested")


def what_changed(record: Record) -> list[str]:
    """Phrases such as "12 loops", from the largest scale down. Empty only if nothing changed."""

    def own(analysis: str) -> dict:
        return findings(record, analysis) or {}

    def changed(counts: dict, *words: str) -> int:
        return sum(counts.get(word, 0) for word in words or counts.keys() - _NOT_CHANGED)

    # The leading resolution comes first, and speaks for the others unless it found nothing.
    leading = record["resolutions"][str(record["leading_resolution"])]
    levels = [leading, *record["resolutions"].values()]

    def first(counts: list[int]) -> int:
        return next(filter(None, counts), 0)

    joined = own("rearrangements")
    strength = own("compartments").get("strength", {}).get("change", "none")
    overall = {
        "the decay of contact with distance": changed(own("decay").get("bands", {})),
        "the strength of the compartments": strength not in _NOT_CHANGED,
        "copy number": own("copy_number").get("segments"),
        "a likely translocation": any(x["side"] != "both" for x in joined.get("strongest", [])),
    }
    counted = {
        ("pair of chromosomes", "pairs of chromosomes"): changed(own("trans").get("pairs", {})),
        ("compartment bin", "compartment bins"): changed(own("compartments").get("bins", {})),
        ("boundary", "boundaries"): changed(own("boundaries"), "stronger", "weaker"),
        ("domain", "domains"): changed(own("domains"), "gained", "lost"),
        ("loop", "loops"): changed(own("loops"), "gained", "lost"),
        ("of your features",) * 2: first([changed(x.get("features", {})) for x in levels]),
        ("region", "regions"): first([x["regions"] for x in levels]),
        ("pixel", "pixels"): first([x["gained"] + x["lost"] for x in levels]),
        ("trans pixel", "trans pixels"): changed(own("trans"), "gained", "lost"),
    }
    return [phrase for phrase, found in overall.items() if found] + [
        f"{n:,} {nouns[n > 1]}" for nouns, n in counted.items() if n
    ]


def was_tested(record: Record) -> bool:
    """Whether anything was tested and found unchanged, in a result without a change."""
    levels = record["resolutions"].values()
    counts = [x.get("features", {}) for x in levels]
    for own in record.get("analyses", {}).values():
        counts += [own, *(part for part in own.values() if isinstance(part, dict))]
    return any(x["tested"] for x in levels) or any(own.get("none") for own in counts)
