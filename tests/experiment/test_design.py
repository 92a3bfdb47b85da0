import contextlib

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from coolerdiff import InputError
from coolerdiff.experiment.study import read_study

SHEET = pd.DataFrame(
    {
        "Condition": ["wt", "ko", "other"] * 4,
        "batch": [f"{digit}.0" for digit in "111122223333"],
        "sex": list("fmfmmffmfmmf"),
        "cell age": [f"{x:.1f}" for x in np.arange(12) ** 1.5],
        "donor": list("aabbccddeeff"),
        "twin": ["x", "y", "y"] * 4,
        "same": "s",
        "id": list("abcdefghijkk"),
    }
)
CONTRAST = ("condition", "WT", "ko")


def build_design(sheet, formula, contrast):
    files = sheet.assign(
        sample=sheet.index.map("s{}".format), path=sheet.index.map("{}.cool".format)
    )
    return read_study(files, formula, [contrast]).contrasts[0].design


@pytest.mark.parametrize(
    ("formula", "others"),
    [
        (None, "1"),
        ("~ batch + condition", "C(batch)"),
        ("0 + condition + donor", "C(donor)"),
        ("~ condition + `cell age` + sex", "age + sex"),
        ("~ batch * sex + condition", "C(batch) * sex"),
    ],
)
def test_the_last_coefficient_is_the_contrast(formula, others):
    y = np.random.default_rng(0).normal(size=12)
    data = SHEET.assign(y=y, age=SHEET["cell age"].astype(float))
    theirs = smf.ols(f"y ~ C(Condition, Treatment('wt')) + {others}", data).fit()
    design = build_design(SHEET, formula, CONTRAST)
    assert np.linalg.lstsq(design, y)[0][-1] == pytest.approx(
        theirs.params.filter(like="[T.ko]").item()
    )
    assert design.shape[1] == len(theirs.params)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ batch + twin + condition", "twin is confounded with Condition"),
        ("~ donor + batch + condition", "batch is confounded with donor"),
        ("~ batch", "does not contain Condition"),
        ("~ batch * condition", "interaction"),
        ("~ lane + condition", "no column 'lane'"),
        ("~ condition +", "cannot read"),
        ("y ~ condition", "only column names"),
        ("~ condition + print(batch)", "only column names"),
        ("~ condition + {1/0}", "only column names"),
        ("~ condition + `1/0`", "no column"),
    ],
)
def test_bad_designs_name_their_cause(formula, cause):
    with pytest.raises(InputError, match=cause):
        build_design(SHEET, formula, CONTRAST)


def test_a_design_must_leave_a_replicate():
    with pytest.raises(InputError, match="no replicate"):
        build_design(SHEET.iloc[[0, 1, 4]], "~ batch + condition", CONTRAST)


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "condition",
                    "batch",
                    "sex",
                    "id",
                    "same",
                    "+",
                    "+",
                    "+",
                    "-",
                    "*",
                    ":",
                    "(",
                    ")",
                    "0",
                    "1",
                    "~",
                    ".",
                    "`",
                ]
            ]
        ),
        max_size=6,
    )
)
def test_any_formula_gives_full_rank_or_our_error(tokens):
    with contextlib.suppress(InputError):
        design = build_design(SHEET, "~ condition " + " ".join(tokens), CONTRAST)
        assert np.linalg.matrix_rank(design) == design.shape[1] < len(design)
