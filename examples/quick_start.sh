#!/bin/sh
# Compare two maps, look at the calls, and draw figures.
set -eu

# Two maps with known changes. With data of your own, leave this out.
coolerdiff simulate -o maps --chromsizes 8Mb,5Mb --resolution 20kb --reads 4e6 --replicates 1 \
    --plant loops

# The reference comes first, so "gained" means more contact in the second map.
coolerdiff compare maps/reference_1.mcool maps/test_1.mcool --names wt,ko -o out

head -n 4 out/regions.20000.bedpe
coolerdiff dump out --range chr1:2M-3M -r 20kb > locus.tsv

coolerdiff plot md out -o md.pdf
coolerdiff plot map out -o strongest.png
