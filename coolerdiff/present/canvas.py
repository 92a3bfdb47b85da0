"""What every public plotting function does first."""

from typing import TYPE_CHECKING, Any

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.present.settings import PANELS
from coolerdiff.result.folder import ResultFolder

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def open_result(result: PathLike | ResultFolder) -> ResultFolder:
    return result if isinstance(result, ResultFolder) else ResultFolder(result)


def require_findings(result: ResultFolder, analysis: str) -> dict[str, Any]:
    if found := result.findings(analysis):
        return found
    reason = result.info.get("analyses", {}).get(analysis, {}).get("skipped", "it was not run")
    raise InputError(f"{result.path} holds no analysis of {analysis}: {reason}")


def axis(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        from coolerdiff.present.style import PaperFigure

        ax = pyplot.subplots(layout="constrained", FigureClass=PaperFigure)[1]
    return ax


def check_panel(kind: str, show: str) -> None:
    if show not in PANELS[kind]:
        raise InputError(f"--show must be one of {', '.join(PANELS[kind])}, not {show}")
