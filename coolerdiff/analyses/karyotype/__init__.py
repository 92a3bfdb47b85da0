"""What differs in the genomes themselves: copy number and rearrangements."""
