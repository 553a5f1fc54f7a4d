"""Tables as CSV, Markdown and LaTeX, with users' text kept as text."""

import math
import re
import unicodedata
from typing import Any

from reports.document import Table

_MATH = re.findall(
    r"(\S)(\S+)",
    r"""
    << >> || ≤\le ≥\ge ≠\ne ⪯\preceq −- ×\times ·\cdot ±\pm ≈\approx ∞\infty ℓ\ell ½\frac12 √\surd ‖\|
    ²{}^2 ³{}^3 ⁰{}^0 ₀{}_0 ₁{}_1 ₂{}_2 ᵢ{}_i ᵗ{}^t ∇\nabla …\ldots →\to Ĥ\hat{H}
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta κ\kappa λ\lambda μ\mu ν\nu ρ\rho
    σ\sigma τ\tau ω\omega Δ\Delta Θ\Theta Π\Pi Σ\Sigma Ψ\Psi Ω\Omega
    """,
)
_LATEX = {
    **{character: f"${command}$" for character, command in _MATH},
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "–": "--",
    "\u0302": r"\^{}",
}


def text(value: Any) -> str:
    """A cell as people read it. A number just below 1 keeps the digits that tell it from 1."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 1e7:
        return str(int(value))
    near_one = 1e-12 < abs(1 - value) < 0.01
    return f"{value:.{2 - math.floor(math.log10(abs(1 - value))) if near_one else 4}g}"


def rows(table: Table) -> list[list[str]]:
    """The header, then every row, as text."""
    body = table.frame.to_dict("split")["data"]
    return [[text(value) for value in row] for row in (table.frame.columns, *body)]


def to_csv(table: Table) -> str:
    """Numbers at full precision. A leading apostrophe stops a spreadsheet from running text as a formula."""

    def guarded(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    frame = table.frame.astype(object).map(guarded).rename(columns=guarded)
    return str(frame.to_csv(index=False, lineterminator="\n"))


def markdown_text(plain: str) -> str:
    """Plain text that Markdown shows unchanged."""
    escaped = re.sub(r"([\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(plain.splitlines()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(table: Table) -> str:
    """A pipe table."""
    header, *body = ([markdown_text(cell) for cell in row] for row in rows(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def latex_text(plain: str) -> str:
    """Plain text that pdfLaTeX compiles. A character outside its fonts is written as its code point."""

    def spelled(character: str) -> str:
        latin = unicodedata.normalize("NFD", character)[0].isascii() and ord(character) < 0x100
        printable = character.isprintable() and (latin or character in "ßæÆøØ")
        return _LATEX.get(character) or (character if printable else f"U+{ord(character):04X}")

    return "".join(map(spelled, plain))


def to_latex(table: Table) -> str:
    """A booktabs tabular."""
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows(table))
    columns = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.frame.dtypes)
    lines = (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule")
    return "\n".join((*lines, r"\end{tabular}", ""))
