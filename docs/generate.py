"""`python docs/generate.py` rewrites every `<!-- generated: NAME -->` block of the manual from the code."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import sympy
from sympy import Expr

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

import checks  # noqa: E402
from bounds import Condition, Lemma, Theorem, formula, symbols, theorem2, theorem3  # noqa: E402
from bounds.catalog import FORMS  # noqa: E402
from bounds.lemmas import LEMMAS, PROOFS, general, quantities  # noqa: E402
from checks.registry import COMMANDS  # noqa: E402
from reports.markup import markdown_text  # noqa: E402
from reports.records.errata import (  # noqa: E402
    FAIRNESS,
    ErrataRecord,
    numbers,
)

Abbreviation = tuple[str, Expr, Expr]

PAGES = [DOCS / name for name in ("theory.md", "lemmas.md", "errata.md", "commands.md", "reference.md")]

PACKAGES = ("solvers", "bounds", "checks")

INTERNAL = {
    "Assessment": "brackets forms",
    "Ball": "name entrywise certifiable built_in magnitudes project_rows support",
    "Condition": "constants holds",
    "ConeBound": "evidence",
    "Lemma": "measure of slack symbols unmet sides compare",
    "Method": "iterates",
    "Problem": "source require_unchanged",
    "Result": "holding of typed made_with",
    "Theorem": "constants measure conditions_on",
}
"""Members that only the project itself calls. The reference leaves them out, in subclasses too."""

NOTATION = {"epsilon": r"\varepsilon"} | {name: each.notation for name, each in quantities.QUANTITIES.items()}
RELATIONS = {"<=": r"\le", "<": r"\lt", "=": "="}
x = sympy.Symbol("x", nonnegative=True)
latex = partial(formula.latex, notation=NOTATION)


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


def theorem2_at(point: Expr, name: str) -> list[Abbreviation]:
    zeta, c = theorem2.zeta(point), theorem2.c(point)
    return [(rf"\zeta({name})", zeta, symbols.tau_g), (f"c({name})", c, symbols.gamma_l)]


def theorem2_terms() -> str:
    c, zeta = latex(theorem2.c(x)), latex(theorem2.zeta(x))
    return display(rf"\nu = {latex(theorem2.nu)}, \qquad c(x) = {c}, \qquad \zeta(x) = {zeta}")


def named(lemma: Lemma, side: Expr) -> Expr:
    """A side with its theorem's rates and floors, and c(ω) and ζ(ω), under their names."""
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
    rows = [(f"`{name}`", f"$`{each.notation}`$") for name, each in quantities.QUANTITIES.items()]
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


def signature(function: ast.FunctionDef) -> str:
    """As it is written in the source, where aliases such as `Array` still have their short names."""
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return function.name + returns.replace(" ->", ":", 1)
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    return f"{function.name}({arguments}){returns}"


def members(owner: type) -> Iterator[tuple[str, str, str]]:
    """The name, the declaration and the docstring of each field and method that a class itself defines."""
    body = definition(owner).body
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef):
            yield node.name, signature(node), ast.get_docstring(node) or ""
        elif isinstance(node, ast.AnnAssign):
            declared = re.sub(r"field\(.*", "…", ast.unparse(node))
            said = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
            yield ast.unparse(node.target), declared, said


def definition(thing: Any) -> Any:
    return ast.parse(inspect.getsource(thing)).body[0]


def prose(docstring: str) -> str:
    """A docstring as Markdown. Outside code, the star of θ* must not start an emphasis."""
    parts = re.split(r"(`[^`]*`)", docstring)
    return "".join(part if part.startswith("`") else re.sub(r"([*<])", r"\\\1", part) for part in parts)


def entry(thing: Any) -> str:
    """What the reference says of one public object."""
    if isinstance(thing, Mapping):
        return f"A dictionary with the keys {', '.join(f'`{key}`' for key in thing)}."
    said = prose(inspect.getdoc(thing) or "")
    if inspect.ismodule(thing):
        names = (
            f"`{name}`" + ("" if name == str(each) else f" (`{each}`)")
            for name, each in vars(thing).items()
            if isinstance(each, sympy.Symbol)
        )
        return f"{said} Where that differs from its name in Python, it follows in brackets.\n\n{', '.join(names)}."
    if not inspect.isclass(thing):
        return f"`{signature(definition(thing))}`\n\n{said}"
    listed: dict[str, tuple[str, str]] = {}
    parent = ""
    hidden = {name for owner in thing.__mro__ for name in INTERNAL.get(owner.__name__, "").split()}
    for owner in reversed(thing.__mro__):
        package = owner.__module__.partition(".")[0]
        if package not in PACKAGES:
            continue
        if owner is not thing and owner.__name__ in import_module(package).__all__:
            listed, parent = {}, f" It also has the members of `{owner.__name__}`."
        else:
            for name, declared, text in members(owner):
                listed[name] = declared, text or listed.get(name, ("", ""))[1]
    lines = [
        f"- `{declared}` {prose(' '.join(text.split()))}".rstrip()
        for name, (declared, text) in listed.items()
        if not name.startswith("_") and name not in hidden
    ]
    return "\n".join([said + parent, "", *lines]).strip()


def reference(package: str) -> str:
    """A package's `__all__` is read from its `__init__.pyi`."""
    module = import_module(package)
    names = sorted(module.__all__, key=str.lower)
    return "\n\n".join(f"### `{package}.{name}`\n\n{entry(getattr(module, name))}" for name in names)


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
    "general-lemmas": partial(lemmas, general.LEMMAS),
    **{f"{name}-lemmas": partial(lemmas, proof.lemmas) for name, proof in PROOFS.items()},
    "quantities": measured,
    "errata": errata,
    "options": options,
    **{package: partial(reference, package) for package in PACKAGES},
}


def current(page: Path) -> str:
    """The page as it should be."""
    pattern = r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)"
    text = page.read_text(encoding="utf-8")
    return re.sub(pattern, lambda block: f"{block[1]}\n{BLOCKS[block[2]]()}\n\n{block[3]}", text, flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page), encoding="utf-8")
