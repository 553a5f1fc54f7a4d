"""Figures as files, drawn without a screen or global state."""

import io
from typing import Any

from reports.document import Plot


def render(plot: Plot, suffix: str) -> bytes:
    """The plot as "png", "pdf" or "svg". The same plot always gives the same bytes."""
    import matplotlib
    from matplotlib.figure import Figure

    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}[suffix]
    style: Any = {"svg.hashsalt": "dgd2", "pdf.fonttype": 42, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(6.4, 4.0), layout="constrained")
        plot.draw(figure)
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=150, metadata=undated)
    return file.getvalue()
