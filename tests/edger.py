"""edgeR's robust quasi-likelihood test, as an independent answer."""

import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from support import REMAKING, STORED, need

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


def stored_edger_p(counts, offsets, design, n_tested=1):
    """What edgeR said, to 1%, of inputs drawn with ``RandomState``, whose stream is frozen."""
    inputs = np.concatenate([counts.ravel(), 1000 * design.ravel(), [n_tested]]).round()
    path = STORED / "edger" / f"{zlib.crc32(inputs.astype('<i8').tobytes()):08x}.npz"
    if REMAKING:
        with tempfile.TemporaryDirectory() as folder:
            p = edger_p(counts, offsets, design, Path(folder), n_tested)
        np.savez_compressed(path, hundredths=np.round(-100 * np.log10(p)).astype(np.int16))
    assert path.exists(), "these inputs are new: run `make answers`"
    return 10 ** (np.load(path)["hundredths"] / -100)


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
