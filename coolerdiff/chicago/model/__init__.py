"""The model of Cairns et al. (2016), as R Chicago computes it. Arrays in, arrays out.

1. Each replicate is filtered. The merged count is the replicates' mean, weighted by depth, rounded,
   and at least 1.
2. The Brownian mean is μ = s_j · s_i · f(d), and 0 in trans. The bait factor s_j is a median ratio
   to the typical count in each distance bin. Other ends are pooled by their number of trans pairs,
   and a pool shares s_i. log f is a cubic in log d, continued along its tangents.
3. The technical mean λ is the mean trans count between a pool of baits and a pool of other ends.
4. Under the null a count is negative binomial (mean μ, one size r by maximum likelihood) plus
   Poisson (mean λ). log p is that of its upper tail.
5. score = max(0, −log p + log π(d) − log π(0)), where the prior π falls with distance.

These look like accidents in R, but published calls depend on them, so they are kept:

- The first fragment of the map is never counted in the design tables.
- Counts and design round midpoints, and close their distance bins, differently.
- When other ends are pooled, a trans pair counts as one bin beyond the farthest cis pair; without
  trans pairs, the farthest cis pairs count as trans.
- The limits of the other-end pools are shifted by one value.
- A distance bin without a bait-bait pair takes no part in s_i.
- λ's denominator lacks the pairs of a bait with itself, although they were never in it.
- Bins after an empty one enter f at too small a distance.
- For r, an other end without proximal reads has s_i = 1.
- In the weight fit, each of five subsets of baits gets a fifth of the possible pairs.
"""
