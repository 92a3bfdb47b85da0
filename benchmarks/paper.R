# The HiCdiff procedure on two sparse text maps (bin1, bin2, count): GCV loess, then Z scores.
suppressMessages(library(data.table))
setDTthreads(1)
files <- commandArgs(trailingOnly = TRUE)
both <- merge(fread(files[1]), fread(files[2]), by = c("bin1_id", "bin2_id"))
both[, D := bin2_id - bin1_id]
both[, M := log2(count.y / (sum(count.y) / sum(count.x)) / count.x)]

# fANCOVA's loess.as would work out the exact trace, in time quadratic in the pixels. The packages avoid
# that as is done here, with the same criterion.
fit <- function(span) {
  loess(M ~ D, both, span = span, degree = 1,
        control = loess.control(statistics = "approximate", trace.hat = "approximate"))
}
gcv <- function(span) {
  model <- fit(span)
  model$n * sum(model$residuals^2) / (model$n - 1) / (model$n - model$trace.hat)^2
}
both[, adjusted := residuals(fit(optimize(gcv, c(0.01, 0.9))$minimum))]
both[, p := 2 * pnorm(-abs(scale(adjusted)[, 1]))]
both[, q := p.adjust(p, "BH"), by = D]
fwrite(both[q < 0.05], files[3])
