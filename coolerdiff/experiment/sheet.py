"""Reading a sample sheet."""

from pathlib import Path

import pandas as pd

from coolerdiff.engine.folder import PathLike, expand_home
from coolerdiff.errors import InputError
from coolerdiff.io.text.reader import column_key, read_table

MAX_SHEET_BYTES = 2_000_000
_REQUIRED = ("sample", "path")


def read_sheet(source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """The columns ``sample`` and ``path``, then the covariates, all as text.

    Relative paths start from the sheet's folder.
    """
    table = read_table(
        source,
        "a header with the columns sample and path",
        is_header=lambda fields: set(_REQUIRED) <= set(map(column_key, fields)),
        max_bytes=MAX_SHEET_BYTES,
    )
    names = [key if (key := column_key(name)) in _REQUIRED else name for name in table.header or []]
    table.refuse(
        (table.cells.iloc[:, len(names) :] != "").any(axis=1),
        "there are more fields than column names",
    )
    sheet = table.cells[[k for k, name in enumerate(names) if name]]
    sheet.columns = pd.Index([name for name in names if name])
    if (repeated := sheet.columns.str.casefold().duplicated()).any():
        raise InputError(f"{table.source} has two columns called {sheet.columns[repeated][0]}")
    if sheet.empty:
        raise InputError(f"{table.source} lists no samples")
    for column in _REQUIRED:
        table.refuse(sheet[column] == "", f"the {column} is missing")
        if (again := sheet[column].duplicated()).any():
            line = again.idxmax()
            raise table.fault(line, f"{sheet[column][line]} is listed twice; give each sample once")

    folder = Path() if isinstance(source, pd.DataFrame) else Path(source).parent
    places = (uri.partition("::") for uri in sheet["path"])
    paths = [f"{folder / expand_home(path)}{colons}{group}" for path, colons, group in places]
    covariates = [name for name in sheet.columns if name not in _REQUIRED]
    # A Mac may save an accent as a separate character, which must not make another level.
    levels = {name: sheet[name].str.normalize("NFC") for name in covariates}
    sheet = pd.DataFrame({**sheet, **levels})
    return sheet.assign(path=paths)[[*_REQUIRED, *covariates]].reset_index(drop=True)
