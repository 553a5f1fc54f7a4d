"""`python docs/generate.py` rewrites every `<!-- generated: NAME -->` block of the manual from the code."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import click
import sympy
from sympy import Expr

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

import checks  # noqa: E402
from bounds import Condition, Lemma, Theorem, notation, relaxed, symbols, theorem2, theorem3  # noqa: E402
from bounds.catalog import FORMS  # noqa: E402
from bounds.lemmas import LEMMAS, PROOFS, general, quantities  # noqa: E402
from checks.cli import COMMANDS  # noqa: E402
from reports.markup import markdown_text  # noqa: E402
from reports.records.errata import (  # noqa: E402
    FAIRNESS,
    ErrataRecord,
    numbers,
)

Abbreviation = tuple[str, Expr, Expr]

PAGES = [page for page in sorted(DOCS.rglob("*.md")) if "<!-- generated:" in page.read_text(encoding="utf-8")]

NOTATION = {"epsilon": r"\varepsilon"} | quantities.NOTATION
NOTATION |= {name: each for name, (_, each) in relaxed.NOTATION.items()}
RELATIONS = {"<=": r"\le", "<": r"\lt", "=": "="}
x = sympy.Symbol("x", nonnegative=True)
latex = partial(notation.latex, notation=NOTATION)


def relation(statement: Condition | Lemma, rewrite: Callable[[Expr], Expr] = lambda side: side) -> str:
    return f"{latex(rewrite(statement.left))} {RELATIONS[statement.relation]} {latex(rewrite(statement.right))}"


def display(*lines: str) -> str:
    return "\n\n".join(f"```math\n{line}\n```" for line in lines)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def abbreviate(expression: Expr, name: str, definition: Expr, constant: Expr) -> Expr:
    """Write `name` for a definition that is linear in `constant`, by solving for that constant."""
    value = (sympy.Symbol(name) - definition.subs(constant, 0)) / definition.diff(constant)
    rewritten = expression.subs(constant, sympy.Add(*(sympy.factor(term) for term in value.as_ordered_terms())))
    return rewritten.replace(lambda part: part.is_Add and part.has(symbols.tau_l), sympy.expand)


def theorem(form: Theorem, abbreviations: list[Abbreviation], parts: Sequence[str] = ()) -> str:
    """The premises, the rate and the floor. `parts` are the named terms of the floor."""

    def short(expression: Expr) -> Expr:
        for each in abbreviations:
            expression = abbreviate(expression, *each)
        return expression

    def condition(premise: Condition) -> str:
        return f"- $`{relation(premise, short if premise.name in ('zeta', 'omega') else lambda side: side)}`$"

    floor, lines = form.floor, [rf"\lambda = {latex(short(form.rate))}"]
    for part in parts:
        name = sympy.Symbol(rf"\Delta^2_{{\mathrm{{{part}}}}}")
        floor = floor.subs(form.terms[part], name)
        lines.append(f"{name} = {latex(form.terms[part])}")
    premises = "\n".join(map(condition, form.premises))
    return f"{premises}\n\n" + display(*lines, rf"\Delta^2 = {latex(short(floor))}")


def definitions(form: relaxed.Relaxed) -> str:
    return display(*(f"{latex(symbol)} = {latex(value)}" for symbol, value in form.definitions.items()))


def theorem2_at(point: Expr, name: str) -> list[Abbreviation]:
    zeta, c = theorem2.zeta(point), theorem2.c(point)
    return [(rf"\zeta({name})", zeta, symbols.tau_g), (f"c({name})", c, symbols.gamma_l)]


def theorem2_terms() -> str:
    c, zeta = latex(theorem2.c(x)), latex(theorem2.zeta(x))
    return display(rf"\nu = {latex(theorem2.nu)}, \qquad c(x) = {c}, \qquad \zeta(x) = {zeta}")


def named(lemma: Lemma, side: Expr) -> Expr:
    """A side with its theorem's rates and floors, and c(ω) and ζ(ω), under their names."""
    if lemma.derive:
        return side
    forms = FORMS.get(lemma.name.split("-")[0], ())
    for form, mark in zip(forms, ("paper", "sharp"), strict=False):
        for letter, part in ((r"\Delta^2", form.floor), (r"\lambda", form.rate)):
            if part.free_symbols <= side.free_symbols:
                side = side.subs(part, sympy.Symbol(rf"{letter}_{{\mathrm{{{mark}}}}}"))
    if side.has(symbols.omega) and not side.has(quantities.R2, quantities.R2_next):
        for each in theorem2_at(symbols.omega, r"\omega"):
            side = abbreviate(side, *each)
    return side


def folded(lemma: Lemma) -> str:
    """The inequality, with a line for each term on the left if it is too long for one."""
    line = relation(lemma, partial(named, lemma))
    if len(line) < 500:
        return line
    terms = r" \\ + ".join(map(latex, sympy.sympify(lemma.left).as_ordered_terms()))
    return rf"\begin{{gathered}} {terms} \\ \le {latex(named(lemma, lemma.right))} \end{{gathered}}"


def lemmas(chosen: Iterable[Lemma]) -> str:
    entries = []
    for lemma in chosen:
        points = f"One iteration of `{lemma.method}`" if lemma.method else "Any points"
        points = points if (lemma.symbols or set()) & quantities.QUANTITIES.keys() else "Constants only"
        needs = markdown_text("; ".join(premise.statement for premise in lemma.premises))
        head = f"### `{lemma.name}`\n\n{markdown_text(lemma.title)}. {points}{f', given {needs}' if needs else ''}."
        entries.append(f"{head}\n\n{display(folded(lemma))}")
    return "\n\n".join(entries)


def constants() -> str:
    used = {name for lemma in LEMMAS.values() for name in lemma.symbols or ()}
    used |= {name for lemma in LEMMAS.values() for premise in lemma.premises for name in premise.constants}
    rows = [
        (f"$`{latex(sympy.Symbol(name))}`$", f"`{name}`", markdown_text(meaning))
        for name, meaning in symbols.MEANINGS.items()
        if name in used
    ]
    return table(("Symbol", "Name", "Meaning"), rows)


def measured() -> str:
    rows = [(f"`{name}`", f"$`{each}`$") for name, each in quantities.NOTATION.items()]
    return table(("Name", "Quantity"), rows)


def errata() -> str:
    sections = [FAIRNESS]
    for entry in checks.check_errata().typed(ErrataRecord).errata:
        said = {key: markdown_text(value) for key, value in entry if isinstance(value, str)}
        sections.append(
            f"## `{entry.id}`\n\n"
            f"- **As printed** ({said['place']}). {said['printed']}\n"
            f"- **Counterexample.** {said['counterexample']} {said['compares']}: {numbers(entry, 'printed')}.\n"
            f"- **Repair.** {said['repair']} Then {numbers(entry, 'repaired')}.\n\n{said['remark']}"
        )
    return "\n\n".join(sections)


def options() -> str:
    """The options by topic, as `--help` groups them, and then those that are a command's own."""
    topics: dict[str, dict[str, None]] = {}
    flags: dict[str, dict[str | None, str]] = {}
    commands = {name: import_module(f"checks.{name}").main for name in COMMANDS}
    for name, main in commands.items():
        flags[name] = {each.name: f"`{each.opts[0]}`" for each in main.params if isinstance(each, click.Option)}
    everywhere = set.intersection(*(set(each) for each in flags.values()))
    topics["Every command"] = {flag: None for key, flag in flags["theorem2"].items() if key in everywhere}
    rows = []
    for name, main in commands.items():
        left, groups = {key: flag for key, flag in flags[name].items() if key not in everywhere}, []
        for title, part in main.sections.items():
            if taken := [left.pop(key) for key in part.model_fields if key in left]:
                topics.setdefault(title, {}).update(dict.fromkeys(taken))
                groups.append(title)
        rows.append((f"`{name}`", groups, " ".join(left.values())))
    own = [(name, "All" if len(had) == len(topics) - 1 else "; ".join(had), rest) for name, had, rest in rows]
    shared = table(("Group", "Options"), ((title, " ".join(each)) for title, each in topics.items()))
    return f"{shared}\n\n{table(('Command', 'Groups', 'Its own options'), own)}"


def reference(package: str) -> str:
    """What mkdocstrings is to show. A package's `__all__` is read from its `__init__.pyi`."""
    return "\n\n".join(f"::: {package}.{name}" for name in sorted(import_module(package).__all__, key=str.lower))


ZETA3 = [(r"\zeta", theorem3.zeta, symbols.tau_g)]
BLOCKS: dict[str, Callable[[], str]] = {
    "constants": constants,
    "theorem2-terms": theorem2_terms,
    "theorem2": partial(theorem, theorem2.PAPER, theorem2_at(theorem2.nu, r"\nu"), ("stat", "net")),
    "theorem2-sharp": partial(theorem, theorem2.SHARP, theorem2_at(symbols.omega, r"\omega")),
    "theorem3-terms": lambda: display(rf"\zeta = {latex(theorem3.zeta)}"),
    "theorem3": partial(theorem, theorem3.PAPER, ZETA3, ("stat", "net")),
    "theorem3-remarks": lambda: "\n".join(f"- $`{relation(remark)}`$" for remark in theorem3.PAPER.remarks),
    "theorem3-sharp": partial(theorem, theorem3.SHARP, ZETA3),
    **{form.name: partial(definitions, form) for form in (relaxed.THEOREM2, relaxed.THEOREM3)},
    "relaxed-floor": lambda: display(rf"\Delta^2 = {latex(relaxed.FLOOR)}"),
    "general-lemmas": partial(lemmas, general.LEMMAS),
    **{f"{name}-lemmas": partial(lemmas, proof.lemmas) for name, proof in PROOFS.items()},
    "quantities": measured,
    "errata": errata,
    "options": options,
    **{package: partial(reference, package) for package in ("checks", "solvers", "bounds")},
}


def current(page: Path) -> str:
    """The page as it should be."""
    pattern = r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)"
    text = page.read_text(encoding="utf-8")
    return re.sub(pattern, lambda block: f"{block[1]}\n{BLOCKS[block[2]]()}\n\n{block[3]}", text, flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), encoding="utf-8")
