"""Text, formulas and tables as LaTeX that pdfLaTeX compiles. No user's text becomes a command."""

import re
import unicodedata

from reports.document import Table
from reports.markup import POWER, SUBSCRIPT, numeric_columns, one_line, rows

_MATH = re.findall(
    r"(\S)(\S+)",
    r"""
    << >> || ≤\le ≥\ge ≠\ne ⪯\preceq −- ×\times ÷\div ·\cdot ±\pm ≈\approx ∞\infty ℓ\ell ½\frac12 √\surd ‖\|
    ²{}^2 ³{}^3 ⁰{}^0 ₀{}_0 ₁{}_1 ₂{}_2 ᵢ{}_i ᵗ{}^t ∇\nabla …\ldots →\to Ĥ\hat{H} Ṽ\tilde{V}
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
_TYPESET = re.compile(f"{SUBSCRIPT.pattern}|{POWER.pattern}|θ\\*")

_LONG_TEXT = 45
"""A LaTeX column with a longer cell is set as a paragraph."""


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
