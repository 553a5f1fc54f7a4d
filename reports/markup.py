"""Tables as CSV, Markdown and LaTeX, with users' text kept as text."""

import html
import math
import re
import unicodedata
from typing import Any

from reports.document import Table

_MATH = re.findall(
    r"(\S)(\S+)",
    r"""
    << >> || ≤\le ≥\ge ≠\ne ⪯\preceq −- ×\times ÷\div ·\cdot ±\pm ≈\approx ∞\infty ℓ\ell ½\frac12 √\surd ‖\|
    ²{}^2 ³{}^3 ⁰{}^0 ₀{}_0 ₁{}_1 ₂{}_2 ᵢ{}_i ᵗ{}^t ∇\nabla …\ldots →\to Ĥ\hat{H}
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta κ\kappa λ\lambda μ\mu ν\nu ρ\rho
    ι\iota ξ\xi π\pi υ\upsilon φ\varphi χ\chi ψ\psi Γ\Gamma Λ\Lambda Ξ\Xi Φ\Phi µ\mu ∂\partial ∑\sum ∝\propto
    ⪰\succeq ≻\succ ≺\prec ≫\gg ≪\ll ∈\in ∉\notin ∩\cap ∪\cup ⊂\subset ⊆\subseteq ⟨\langle ⟩\rangle
    ⇒\Rightarrow ↦\mapsto
    ⌈\lceil ⌉\rceil ⌊\lfloor ⌋\rfloor †\dagger ′{}' °{}^\circ ¼\frac14 ¾\frac34 ē\bar{e} ¹{}^1 ⁴{}^4 ⁵{}^5 ⁶{}^6 ⁷{}^7
    ⁸{}^8 ⁹{}^9 ⁺{}^+ ⁻{}^- ᵀ{}^T ᴷ{}^K ᵐ{}^m ᶜ{}^c ₃{}_3 ₄{}_4 ₅{}_5 ₆{}_6 ⱼ{}_j ₖ{}_k ₜ{}_t
    ₊{}_+ ₋{}_- σ\sigma τ\tau ω\omega Δ\Delta Θ\Theta Π\Pi Σ\Sigma Ψ\Psi Ω\Omega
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
    "`": r"\textasciigrave{}",
    '"': r'\texttt{"}',
    "’": "'",
    "“": "``",
    "”": "''",
    "—": "---",
    "–": "--",
}
_IN_MATH = {"*": "{}^*", "'": "{}'", "-": "-"}
_TOKEN = re.compile(
    r"(?P<lowered>(?<=[^\W_])_(?:g[12]?|ℓ[12]?|min|max|stat|net|[Σtq])(?![A-Za-z_]))"
    r"|(?P<raised>(?<=[A-Za-z)α-ωΘᵢ])\^(?:\d+(?:\.\d+)?|∞))|(?P<word>[A-Za-z]{2,})"
    r"|(?P<product>(?<![-+−=≤<,]) (?![-+−=≤<]))|.[\u0302-\u0304]?"
)
_ACCENTS = {"\u0302": r"\hat", "\u0304": r"\bar", "\u0303": r"\tilde"}

_SUBSCRIPT = re.compile(r"((?:[α-ωΔ]²?|(?<![A-Za-z])[rRD]))_(g[12]?|ℓ[12]?|min|max|stat|net|[Σtq])(?![A-Za-z_])")
"""The glossary's symbols that have one. Any other underscore is a user's, and stays."""

_POWER = re.compile(r"(\bm|[θΘ]ᵢ?)\^(\d\.5|∞)")
_TYPESET = re.compile(f"{_SUBSCRIPT.pattern}|{_POWER.pattern}|θ\\*")

TONES = {
    **dict.fromkeys(("verified", "certified"), "good"),
    **dict.fromkeys(("consistent", "undecided", "estimated", "assumed", "not-applicable", "skipped"), "open"),
    **dict.fromkeys(("violated", "refuted", "oscillating", "failed"), "bad"),
}
"""The words that the terminal and the page colour."""

_LONG_TEXT = 45
"""A LaTeX column with a longer cell is set as a paragraph."""


def one_line(plain: str) -> str:
    """Text with a space for each line break, control character or mark of direction, which no medium shows as text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]", " ", plain)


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


def quoted(name: str | None) -> str:
    """A user's name within a sentence. The quotes keep it from being taken for a symbol."""
    return f"“{name}”"


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "5 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rows(table: Table) -> list[list[str]]:
    """The header, then every row, as text."""
    body = table.frame.to_dict("split")["data"]
    short = [column in table.ratios for column in table.frame.columns]

    def cell(value: Any, is_ratio: bool) -> str:
        return text(float(f"{value:.4g}") if is_ratio and isinstance(value, float) and value < 2 else value)

    return [list(map(cell, row, short)) for row in (table.frame.columns, *body)]


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, and so are aligned to the right."""
    return [dtype.kind in "iuf" for dtype in table.frame.dtypes]


def to_csv(table: Table) -> str:
    """Numbers at full precision. A leading apostrophe stops a spreadsheet from running text as a formula."""

    def guarded(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    frame = table.data.rename(columns=guarded)
    for place, numeric in enumerate(numeric_columns(table)):
        if not numeric:
            frame.isetitem(place, frame.iloc[:, place].astype(object).map(guarded))
    return str(frame.to_csv(index=False, lineterminator="\n"))


def html_text(plain: str) -> str:
    """Escaped text, with the symbols' subscripts lowered and their powers raised."""
    lowered = _SUBSCRIPT.sub(r"\1<sub>\2</sub>", html.escape(plain, quote=False))
    return _POWER.sub(r"\1<sup>\2</sup>", lowered)


def markdown_text(plain: str) -> str:
    """Plain text that Markdown shows unchanged."""
    escaped = re.sub(r"([\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(plain).strip())
    escaped = re.sub(r"^(\d+(?=[.)] )|(?=[-+] ))", r"\1\\", escaped)  # It would start a list.
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(table: Table) -> str:
    """A pipe table."""
    header, *body = ([markdown_text(cell) for cell in row] for row in rows(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def latex_text(plain: str) -> str:
    """Plain text that pdfLaTeX compiles. A character outside its fonts is written as its code point."""
    pieces, end = [], 0
    for symbol in _TYPESET.finditer(plain):
        pieces += [_latex_letters(plain[end : symbol.start()]), latex_math(symbol.group())]
        end = symbol.end()
    return "".join([*pieces, _latex_letters(plain[end:])])


def latex_math(formula: str) -> str:
    """A formula in plain text, set as mathematics. Like `latex_text`, it lets no command through."""

    def written(token: re.Match[str]) -> str:
        part = token.group()
        if token["lowered"]:
            return f"{{}}_{{{latex_math(part[1:])[1:-1]}}}"
        if token["raised"]:
            return f"{{}}^{{{latex_math(part[1:])[1:-1]}}}"
        if token["word"]:
            return rf"\mathrm{{{part}}}"
        if part == " ":
            return r"\," if token["product"] else " "
        if part in _IN_MATH or re.fullmatch(r"[A-Za-z0-9+=()/.,|]", part):
            return _IN_MATH.get(part, part)
        spelled = _latex_letters(part)
        return f"{spelled[1:-1]} " if spelled.startswith("$") else rf"\mbox{{{spelled}}}"

    if re.search("[a-z]{2} [a-z]{2}", formula) and "=" not in formula:  # It is a phrase.
        return latex_text(formula)
    # An empty group between two raised or two lowered parts is needed, and between one of each it staggers them.
    set_out = _TOKEN.sub(written, one_line(formula))
    set_out = re.sub(r"(\\[A-Za-z]+ |\\Delta \{\}\^2 |(?<![\\^_A-Za-z])[A-Za-z])\{\}(?=_)", r"\1", set_out)
    return f"${set_out or '{}'}$"


def _latex_letters(plain: str) -> str:
    def spelled(character: str) -> str:
        latin = unicodedata.normalize("NFD", character)[0].isascii() and ord(character) < 0x100
        printable = character.isprintable() and (latin or character in "ßæÆøØ")
        return _LATEX.get(character) or (character if printable else f"U+{ord(character):04X}")

    def accented(character: str, accent: str) -> str:
        base = spelled(character)
        inner = base[1:-1] if base.startswith("$") else rf"\mbox{{{base}}}"
        return f"${_ACCENTS[accent]}{{{inner}}}$" if accent else base

    # An empty group keeps the two hyphens of an option from joining into a dash.
    return "{}".join(
        "".join(accented(*pair) for pair in re.findall(f"(.)([{''.join(_ACCENTS)}]?)", piece))
        for piece in re.split("(?<=-)(?=-)", one_line(plain))
    )


def to_latex(table: Table) -> str:
    """A booktabs tabular."""
    cells = rows(table)
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in cells)
    columns = "".join(
        "r" if numeric else "p{7cm}" if max(map(len, column)) > _LONG_TEXT else "l"
        for numeric, column in zip(numeric_columns(table), zip(*cells, strict=True), strict=True)
    )
    lines = (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule")
    return "\n".join((*lines, r"\end{tabular}", ""))


def to_latex_float(table: Table) -> str:
    """The tabular with its caption, and the label tab:NAME."""
    caption = latex_text(f"{table.title}. {table.caption}")
    opening = (
        r"\begin{table}",
        rf"\caption{{{caption}}}\label{{tab:{table.name}}}",
        r"\smallskip\centering\footnotesize",
    )
    return "\n".join((*opening, r"\setlength{\tabcolsep}{3pt}", to_latex(table) + r"\end{table}", ""))
