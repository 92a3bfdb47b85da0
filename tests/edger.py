"""edgeR's robust quasi-likelihood test, as an independent answer."""

import shutil
import subprocess

import numpy as np
from support import need

SCRIPT = """
suppressMessages(library(edgeR))
read <- function(name) as.matrix(read.table(name))
design <- read("design.txt")
y <- DGEList(read("counts.txt"))
y$offset <- read("offsets.txt") + mean(log(y$samples$lib.size))
fit <- glmQLFit(estimateDisp(y, design, tagwise = FALSE), design, robust = TRUE)
tested <- tail(seq_len(ncol(design)), n_tested)
write(glmQLFTest(fit, coef = tested)$table$PValue, "p.txt", ncolumns = 1)
"""


def edger_p(counts, offsets, design, folder, n_tested=1):
    need(shutil.which("Rscript"), "R with edgeR")
    for name, values in (("counts", counts), ("offsets", offsets), ("design", design)):
        np.savetxt(folder / f"{name}.txt", values, fmt="%.9g")
    done = subprocess.run(
        ["Rscript", "-"],
        input=f"n_tested <- {n_tested}{SCRIPT}",
        cwd=folder,
        text=True,
        capture_output=True,
    )
    need("no package called" not in done.stderr, "R with edgeR")
    assert done.returncode == 0, done.stderr
    return np.loadtxt(folder / "p.txt")
