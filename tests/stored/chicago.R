# CHiCAGO (Cairns et al. 2016) in plain R, with the habits of R Chicago 1.35.0 that
# coolerdiff/chicago/model/__init__.py lists. It is written for reading, and shares no code
# with that package.
#
#   Rscript chicago.R RMAP BAITMAP SETTINGS OUTPUT CHINPUT...
suppressMessages(library(data.table))
setDTthreads(1)
args <- commandArgs(trailingOnly = TRUE)
read <- function(path, ...) fread(text = c(readLines(path), ""), sep = "\t", ...)
geometric_mean <- function(x) exp(mean(log(x[is.finite(x)])))

s <- list(maxLBrownEst = 1.5e6, binsize = 2e4, minFragLen = 150, maxFragLen = 4e4, minNPerBait = 250,
          tlb.filterTopPercent = 0.01, tlb.minProxOEPerBin = 5e4, tlb.minProxB2BPerBin = 2500,
          techNoise.minBaitsPerBin = 1000, weightAlpha = 34.1157346557331,
          weightBeta = -2.58688050486759, weightGamma = -17.1347845819659,
          weightDelta = -7.07609245521541)
given <- read(args[3], header = FALSE)
s[given$V1] <- as.list(given$V2)
L <- s$maxLBrownEst
w <- s$binsize

# The design: which fragments lie near each bait.
rmap <- read(args[1], col.names = c("chrom", "start", "end", "id"), colClasses = list(character = 1))
setorder(rmap, chrom, start)
rmap[, `:=`(rank = .I, middle = (start + end) %/% 2, bait = id %in% read(args[2], header = FALSE)$V4)]
near <- rbindlist(lapply(which(rmap$bait), function(j) {
  d <- abs(rmap$middle - rmap$middle[j])
  k <- which(rmap$chrom == rmap$chrom[j] & d < L & abs(rmap$rank - j) > 1)
  size <- rmap$end[k] - rmap$start[k]
  data.table(baitID = rep(rmap$id[j], length(k)), otherEndID = rmap$id[k], d = d[k], bin = d[k] %/% w + 1,
             eligible = k > 1 & !rmap$bait[k] & size >= s$minFragLen & size <= s$maxFragLen)
}))
npb <- near[eligible == TRUE, .(possible = .N), .(baitID, bin)]
nbpb <- near[baitID != rmap$id[1], .(possible = .N), .(otherEndID, bin)]

# Filters, and the merging of replicates.
pair <- c("baitID", "otherEndID", "distSign", "isBait2bait")
replicates <- rbindlist(idcol = "k", lapply(args[-(1:4)], function(path) {
  x <- read(path, skip = "baitID")[otherEndLen %between% c(s$minFragLen, s$maxFragLen) & !distSign %in% 0]
  x <- x[, if (sum(N) >= s$minNPerBait) .SD, baitID][abs(baitID - otherEndID) != 1]
  x[, isBait2bait := otherEndID %in% rmap[bait == TRUE, id]]
  x[baitID %in% x[!isBait2bait & abs(distSign) < L, baitID]]
}))
totals <- replicates[abs(distSign) < L, .(total = sum(N)), .(baitID, k)]
totals <- totals[, if (.N == max(replicates$k)) .(k, ratio = total / geometric_mean(total)), baitID]
s_k <- totals[, median(ratio), keyby = k]$V1
x <- replicates[, .(N = max(1, round(sum(s_k[k] * N) / sum(s_k)))), keyby = pair]
x[, `:=`(d = abs(distSign), trans = is.na(distSign))][d <= L, bin := ceiling(d / w)]

# Bait factors.
cells <- npb[x[!isBait2bait & d <= L, .(N = sum(N)), .(baitID, bin)], on = .(baitID, bin)]
cells[, m := N / fcoalesce(possible, 0L)][, reference := geometric_mean(m), bin]
x[cells[, median(m / reference), baitID], s_j := V1, on = "baitID"]
x[, NNb := pmax(1, round(N / s_j))]

# Pools of other ends, and their factors.
quantile_group <- function(values, size) {
  n <- length(values)
  groups <- max(1, n %/% size)
  tops <- unique(c(sort(values)[ceiling(seq_len(groups - 1) * (n / groups))], max(values)))
  findInterval(values, tops, left.open = TRUE) + 1
}
beyond <- max(x$distSign, na.rm = TRUE) + w
ends <- x[, .(t = sum(trans), close = any(fifelse(trans, beyond, d) <= L)), .(otherEndID, isBait2bait)]
ends <- ends[t <= quantile(t, 1 - s$tlb.filterTopPercent / 100)]
ends[, tlb := {
  group <- quantile_group(t[close], if (isBait2bait) s$tlb.minProxB2BPerBin else s$tlb.minProxOEPerBin)
  breaks <- sort(unique(c(tapply(t[close], group, min), max(t[close]))))
  paste(isBait2bait, findInterval(t, head(breaks[-1], -1), left.open = TRUE))
}, isBait2bait]
x <- x[ends[, .(otherEndID, tlb)], on = "otherEndID"]
pools <- nbpb[x[d <= L, .(NNb = sum(NNb)), .(tlb, isBait2bait, otherEndID, bin)], on = .(otherEndID, bin)]
pools <- pools[, .(m = sum(NNb) / sum(possible, na.rm = TRUE)), .(tlb, isBait2bait, bin)]
pools <- pools[, if (uniqueN(isBait2bait) == 2) .(tlb, ratio = m / geometric_mean(m[!isBait2bait])), bin]
x[, s_i := 1][pools[, median(ratio), tlb], s_i := V1, on = "tlb"]
x[, NNboe := pmax(1, round(NNb / s_i))]

# Technical noise.
x[x[, sum(trans), baitID][, .(baitID, g = quantile_group(V1, s$techNoise.minBaitsPerBin))], tblb := g, on = "baitID"]
x[, Tmean := {
  by_chrom <- function(ids) as.numeric(table(factor(rmap$chrom[match(unique(ids), rmap$id)], unique(rmap$chrom))))
  b <- by_chrom(baitID)
  o <- by_chrom(otherEndID)
  sum(N[trans]) / (sum(b) * sum(o) - sum(b * o) - length(intersect(baitID, otherEndID)))
}, .(tlb, tblb)]

# The distance function, and the dispersion.
levels <- cells[, reference[1], keyby = bin]$V1
at <- log(round(w / 2) + (seq_along(levels) - 1) * w)
cubic <- coef(lm(log(levels) ~ poly(at, 3, raw = TRUE)))
f <- function(d) {
  edge <- pmin(pmax(log(d), min(at)), max(at))
  slope <- outer(edge, 0:2, "^") %*% (cubic[-1] * 1:3)
  exp(drop(outer(edge, 0:3, "^") %*% cubic + slope * (log(d) - edge)))
}
x[, Bmean := 0][trans == FALSE, Bmean := s_j * s_i * f(d)]
plain <- x[!isBait2bait & d < L]
grid <- near[eligible & baitID %in% plain$baitID][, `:=`(y = 0, s_i = 1)]
grid[plain, y := i.N, on = .(baitID, otherEndID)][plain, s_j := i.s_j, on = "baitID"]
grid[plain, s_i := i.s_i, on = "otherEndID"][, mu := s_j * s_i * f(d)]
slope <- function(r) grid[, sum(digamma(r + y) - digamma(r) - log1p(mu / r) + (mu - y) / (r + mu))]
r <- uniroot(slope, c(0.05, 500), tol = 1e-12)$root

# P(negative binomial + Poisson >= N), as a sum of positive terms.
x[, log.p := {
  k <- seq_len(N) - 1
  terms <- c(ppois(N - 1, Tmean, lower.tail = FALSE, log.p = TRUE),
             dpois(k, Tmean, log = TRUE) + pnbinom(N - k - 1, r, mu = Bmean, lower.tail = FALSE, log.p = TRUE))
  max(terms) + log(sum(exp(terms - max(terms))))
}, .(baitID, otherEndID)]

# Weights and scores.
eta <- function(d) fifelse(is.na(d), 0, plogis(s$weightAlpha + s$weightBeta * log(d)))
prior <- function(eta) plogis(s$weightGamma) + (plogis(s$weightDelta) - plogis(s$weightGamma)) * eta
chroms <- rmap[, .(size = as.numeric(max(end)), baits = sum(bait)), chrom]
step <- sum(chroms$size) / nrow(rmap)
total <- chroms[baits > 0, sum(sapply(size * seq_len(baits) / baits, function(place) {
  a <- min(place, size - place)
  2 * sum(eta(step * seq_len(max(1, floor(a / step + 1e-10))))) +
    sum(eta(a + step * 0:floor((size - 2 * a) / step + 1e-10)))
})), chrom]$V1
eta_bar <- sum(total) / (sum(rmap$bait) * (2 * nrow(rmap) - sum(rmap$bait) - 1) / 2)
x[, log.w := log(prior(eta(d)) / prior(eta_bar))]
x[, score := pmax(0, -log.p + log(prior(eta(d)) / prior(1)))]

setorder(x, baitID, otherEndID)
numbers <- c("s_j", "s_i", "Tmean", "Bmean", "log.p", "log.w", "score")
x[, (numbers) := lapply(.SD, signif, 10), .SDcols = numbers]
fwrite(x[, c("baitID", "otherEndID", "N", "NNb", "NNboe", "tlb", "tblb", numbers), with = FALSE], args[4], sep = "\t")
