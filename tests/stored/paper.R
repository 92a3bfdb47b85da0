# The procedures of HiCdiff and HiCcompare in base R, on a table of bin1, bin2, IF1 and IF2.
#
#   Rscript paper.R INPUT OUTPUT
args <- commandArgs(trailingOnly = TRUE)
x <- subset(read.delim(args[1], colClasses = "numeric"), IF1 > 0 & IF2 > 0)
scaled <- x$IF2 * sum(x$IF1) / sum(x$IF2)
M <- log2(scaled / x$IF1)
D <- x$bin2 - x$bin1
out <- x[c("bin1", "bin2")]
for (span in c(0.15, 0.3, 0.7)) {
  out[[paste0("f_", span)]] <- fitted(loess(M ~ D, span = span, degree = 1, surface = "direct"))
}

# The packages choose the span by GCV, on R's interpolated surface.
fit <- function(span) suppressWarnings(loess(M ~ D, span = span, degree = 1))
gcv <- function(span) with(fit(span), n * sum(residuals^2) / (n - 1) / (n - trace.hat)^2)
out$f_gcv <- fitted(fit(optimize(gcv, c(0.01, 0.9))$minimum))

# Both tests follow the fit at a span of 0.3. The permutation p is given as its limit.
f <- out$f_0.3
adjusted <- M - f
stratum <- pmin(D, ceiling(0.85 * max(D)) + 1)
out$log2fc <- adjusted
size <- signif(abs(adjusted), 10)  # Equal ratios on one diagonal tie, whatever their last bits.
out$hicdiff_p <- ave(size, stratum, FUN = function(m) sapply(m, function(own) mean(m >= own)))
out$hicdiff_call <- out$hicdiff_p < 0.05 & abs(adjusted) >= 2 * sd(adjusted)

first <- x$IF1 * 2^(f / 2)
second <- scaled * 2^(-f / 2)
A <- (first + second) / 2
tested <- first >= 1 & second >= 1 & A >= ceiling(quantile(A, 0.1))
p <- q <- rep(NA, length(A))
p[tested] <- 2 * pnorm(-abs(scale(adjusted[tested])))
distances <- sort(unique(D))
group <- pmin(match(D, distances), ceiling(0.85 * length(distances)) + 1)
q[tested] <- ave(p[tested], group[tested], FUN = function(own) p.adjust(own, "BH"))
out$hiccompare_p <- p
out$hiccompare_q <- q
write.table(format(out, digits = 11, trim = TRUE), args[2], sep = "\t", quote = FALSE, row.names = FALSE)
