"""Compare two conditions whose replicates were made in two batches."""

import coolerdiff

# Four replicates a condition. samples.tsv has the columns sample, path, condition and batch.
simulation = coolerdiff.simulate(
    "maps", chromsizes="8Mb", reads=2e6, replicates=4, batch=0.3, plant="loops", fold=2
)
print(simulation.samples.to_string(index=False), end="\n\n")

# Left out of the design, the batch counts as noise between replicates, and hides changes.
for folder, design in [("plain", "~ condition"), ("batch", "~ batch + condition")]:
    result = coolerdiff.compare(
        samples=simulation.sheet,
        design=design,
        contrast=("condition", "reference", "test"),
        resolutions="20kb",
        output=folder,
    )
    print(f"{design}: {len(result.calls()):,} calls")

print("\nThe samples group by batch under Samples in batch/report.html.")
