# edgeR as diffHic uses it, on sparse text maps (bin1, bin2, count), the reference ones first:
# loess offsets on abundance, then the robust quasi-likelihood test.
suppressMessages({library(data.table); library(edgeR)})
setDTthreads(1)
files <- commandArgs(trailingOnly = TRUE)
n <- length(files) - 1
long <- rbindlist(lapply(files[1:n], fread), idcol = "sample")[bin2_id - bin1_id >= 2]
wide <- dcast(long, bin1_id + bin2_id ~ sample, value.var = "count", fill = 0)
wide <- wide[rowMeans(wide[, -(1:2)]) >= 5]

y <- DGEList(as.matrix(wide[, -(1:2)]))
abundance <- aveLogCPM(y)
offsets <- apply(log(y$counts + 0.5), 2, function(logs) loessFit(logs, abundance)$fitted)
y <- scaleOffset(y, offsets - rowMeans(offsets))
design <- cbind(1, seq_len(n) > n / 2)
test <- glmQLFTest(glmQLFit(estimateDisp(y, design), design, robust = TRUE))
fwrite(cbind(wide, test$table)[p.adjust(PValue, "BH") <= 0.05], files[n + 1])
