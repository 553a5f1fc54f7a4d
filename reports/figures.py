"""Figures as files, drawn without a screen or global state."""

import io
import os
import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reports.document import Plot
from reports.markup import one_line

_STYLE: Any = {"svg.hashsalt": "dgd2", "pdf.fonttype": 42, "axes.spines.top": False, "axes.spines.right": False}
_STYLE["legend.frameon"] = False

_SPELLINGS = {r"\theta_i^t": "θᵢᵗ", r"\theta^*": "θ*", r"\hat\theta": "θ̂", r"\rho": "ρ", r"\alpha": "α"}


@dataclass(frozen=True)
class Drawn:
    """A figure's files by suffix, and the formulas in its labels, spelled as in the text."""

    files: dict[str, bytes]
    formulas: list[str]


def line_style(place: int) -> dict[str, Any]:
    """A colour and a dash for the curve at this place in its figure. The first forty all differ."""
    return {"color": f"C{place % 10}", "linestyle": ("-", "--", "-.", ":")[(place + place // 10) % 4]}


def label(plain: str) -> str:
    """Users' text as a label. Matplotlib reads $…$ as mathematics, and hides legend entries that start with _."""
    escaped = one_line(plain).replace("$", r"\$")
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


def render(plot: Plot, suffixes: Iterable[str], origin: str = "") -> Drawn:
    """The plot as "png", "pdf" or "svg", with `origin` in its metadata. The same plot gives the same bytes."""
    _import_matplotlib()
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    metadata: dict[str, dict[str, Any]] = {
        "png": {"Description": origin},
        "pdf": {"Subject": origin, "CreationDate": None},
        "svg": {"Description": origin, "Date": None},
    }
    files = {}
    # A user's matplotlibrc could turn on TeX, which would run labels as code.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(6.4, 4.0), layout="constrained")
        plot.draw(figure)
        labels = [text.get_text() for text in figure.findobj(Text)]
        for suffix in suffixes:
            file = io.BytesIO()
            figure.savefig(file, format=suffix, dpi=150, metadata=metadata[suffix])
            files[suffix] = file.getvalue()
            figure.set_layout_engine("none")
    formulas = (formula for each in labels for formula in re.findall(r"(?<!\\)\$(.+?)\$", each))
    return Drawn(files, [_spelled(formula) for formula in formulas])


def _spelled(formula: str) -> str:
    return re.sub("|".join(map(re.escape, _SPELLINGS)), lambda found: _SPELLINGS[found.group()], formula)


def _import_matplotlib() -> None:
    """Its import fails if MPLBACKEND names a back end that is absent, as in a command that Jupyter starts.

    These figures use none. The user's own, later in the same process, still get theirs.
    """
    if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", None)):
        try:
            import matplotlib
        finally:
            os.environ["MPLBACKEND"] = backend
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
