"""A check's report states the problem, the answer and the theorem, and says only what is true."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy

import checks
import reports
from bounds import Condition, Theorem, symbols, theorem2
from bounds.catalog import FORMS
from bounds.notation import written
from bounds.symbols import NOTATION
from checks.core.describe import describe_statement
from reports.document import Formulas
from reports.latex import latex_math
from reports.markup import html_text
from solvers import InputError, Problem
from solvers.methods import METHODS

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def verified():
    return checks.check(checks.load_problem(dim=5), rounds="auto")


@pytest.fixture(scope="module")
def refuted():
    return checks.check(checks.load_problem(dim=5), rounds=5, step=0.5)


def read_off(formula, values):
    """What a reader gets who puts numbers into the printed formula."""
    names = sorted(values, key=len, reverse=True)
    code = re.sub("|".join(map(re.escape, names)), lambda found: f"({values[found.group()]!r})", formula)
    code = re.sub("[²³⁴]", lambda found: f"**{'²³⁴'.index(found.group()) + 2}", code)
    code = re.sub(r"(?<=[\d)]) (?=[\d(√])", "*", code.replace("−", "-").replace("^", "**"))
    return eval(code.replace("√", "sqrt"), {"sqrt": np.sqrt})


def prose(section):
    lines = (sum(part.lines, ()) if isinstance(part, Formulas) else [part] for part in section.parts)
    return "\n".join(text for line in lines for text in line)


@pytest.mark.parametrize("theorem", sum(FORMS.values(), ()), ids=lambda form: form.name)
def test_the_printed_theorem_is_the_one_that_is_evaluated(theorem):
    drawn = dict(zip(NOTATION, np.random.default_rng(0).uniform(0.1, 0.9, len(NOTATION)).tolist(), strict=True))
    values, stated = {NOTATION[name]: value for name, value in drawn.items()}, describe_statement(theorem)
    for name, formula in reversed(stated.definitions.items()):
        values[name] = read_off(formula, values)
    printed = [stated.rate, stated.floor, *(side for p in stated.premises for side in re.split(" [≤<=] ", p.formula))]
    sides = (side for each in (*theorem.premises, *theorem.remarks) for side in (each.left, each.right))
    for formula, expression in zip(printed, [theorem.rate, theorem.floor, *sides], strict=True):
        exact = expression.subs({symbol: drawn[symbol.name] for symbol in expression.free_symbols})
        assert read_off(formula, values) == pytest.approx(float(exact), rel=1e-12)


def test_awkward_formulas_are_printed_as_they_compute():
    x, y = sympy.symbols("x y", positive=True)
    half = sympy.Rational(1, 2)
    assert NOTATION.keys() == symbols.MEANINGS.keys()
    for expression in (-x - y, x - (x + y) / y, 1 / sympy.sqrt(x + y), (x / y) ** y, half**x, -0.5 * x / y**3, x**-y):
        assert read_off(written(expression), {"x": 0.7, "y": 1.9}) == pytest.approx(expression.subs({x: 0.7, y: 1.9}))


def test_the_report_opens_with_the_problem_and_says_who_chose_the_settings(verified, refuted):
    shown = reports.document(verified.record)
    opening = " ".join(shown.problem)
    assert re.search("5 features.* 1000 rows.* 5 sites", opening)
    assert re.search("ring.* 5 nodes.*“3”, ….* 5 edges", opening)
    assert re.search(f" {verified.problem['rounds']} gossip rounds[^.]*fewest[^.]*Theorem 2", opening)
    assert re.search("largest[^.]*Theorem 2", opening)
    assert f"levels off at {verified.bounds['theorem2']['floor']:.4g}," in shown.summary[1]
    given = " ".join(reports.document(refuted.record).problem)
    assert "0.5, as given" in given
    assert "Theorem 2" not in given


def test_the_theorem_is_stated_with_its_source_and_repairs(verified):
    stated = prose(reports.document(verified.record).sections[0])
    for fact in ("Maros and Scutari", "Repaired:", "Reconstructed", "ν = m^1.5 ρ", "mixes well enough: certified"):
        assert fact in stated


def test_a_users_theorem_is_stated_from_its_formulas_and_credited_to_nobody():
    def spread(problem):
        """the number of features, over ten."""
        return problem.dim / 10

    k = sympy.Symbol("k")
    short = Condition("short", "my label", symbols.alpha, 1 / (2 * symbols.L))
    mine = Theorem("mine", "Mine", "dgd2", (short,), 1 - symbols.alpha * k, k**2, prefactor=2, symbols={k: spread})
    result = checks.check(checks.load_problem(dim=3), mine, bounds=[replace(theorem2.PAPER, name="edited", floor=k**0)])
    shown = reports.document(result.record)
    own, *others = map(prose, shown.sections)
    for fact in ("α ≤ 1/(2 L)", "prefactor = 2", "rate = 1 − α k", "floor = k²", "supplied by the user"):
        assert fact in own
    assert shown.symbols == {"k": "the number of features, over ten"}
    assert "Maros" not in own + others[-1]


def test_a_released_result_says_that_it_holds_no_formulas():
    record = reports.read(Path(__file__).parents[1] / "stored" / "format1-theorem2.json")
    stated = prose(reports.document(record).sections[0])
    assert "holds no formulas" in stated
    assert "ζ(ν) ≤ 5μ/36" in stated


def test_a_refuted_bound_shows_no_floor_and_the_figure_says_why(refuted):
    assert refuted.bounds["theorem2"]["floor"] > 0
    table = next(table for table in reports.document(refuted.record).tables if table.name == "bounds")
    assert table.frame.set_index("bound").loc["theorem2", ["rate", "floor"]].isna().all()
    assert refuted.tables()["bounds"]["floor"][0] == refuted.bounds["theorem2"]["floor"]
    shown = reports.document(refuted.record)
    assert re.search("sharp form: no envelope[^.]*network mixes", shown.plots[0].caption)
    assert f"after {refuted.bounds['limit']['iterations']['0.0001']} iterations" in shown.summary[0]


def test_jupyter_shows_the_summary_with_users_text_as_text(instance):
    problem = Problem.from_arrays(instance["X"], instance["y"], instance["W"], radius=1)
    result = checks.check(problem, method=replace(METHODS["dgd2"], label="<b>$x$"), iterations=3)
    html = result._repr_html_()
    assert "<b>" not in html
    assert "&lt;b&gt;$x$" in html
    assert html_text(reports.document(result.record).summary[0]) in html


def test_figures_need_no_back_end():
    code = "from reports.figures import *; print(render(Plot('a', 'a', lambda figure: None), ['pdf']).files['pdf'][:4])"
    absent = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    done = subprocess.run([sys.executable, "-c", code], env=absent, capture_output=True, text=True, timeout=120)
    assert done.stdout == "b'%PDF'\n", done.stderr


def compiled(folder, body):
    (folder / "main.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "main.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    return done.stdout


@needs_latex
def test_any_formula_compiles_and_runs_no_command(tmp_path):
    rng, parts = np.random.default_rng(0), [*"x_^{}$\\%&#'* γθ²ᵢ₁1é基\u0302", "_g1", "_min", "^1.5", r"\input", "Δ²"]
    formulas = [latex_math("".join(rng.choice(parts, 6))) for _ in range(2000)]
    assert not any(r"\input" in formula for formula in formulas)
    compiled(tmp_path, "\n\n".join(formulas))


@pytest.fixture(scope="module")
def sweep():
    return checks.run_sweep(dim=4, vary={"samples": [6, 100]}, seeds=3, iterations=40)


def test_a_sweeps_band_and_table_are_those_of_its_runs(sweep):
    runs = [
        checks.check(checks.load_problem(dim=4, samples=100, seed=seed), rounds="auto", iterations=40)
        for seed in range(3)
    ]
    curves = sweep.summary[1]["curves"]
    assert curves["iterations"][-1] > 40 / 1.25
    for fan, whole in (
        (curves["error"], [run.run["error"] for run in runs]),
        (curves["envelopes"]["theorem2"], [run.bounds["theorem2"]["envelope"] for run in runs]),
    ):
        low, middle, high = np.sort(whole, axis=0)[:, curves["iterations"]]
        assert fan["median"] == pytest.approx(middle)
        assert fan["q10"] == pytest.approx(0.8 * low + 0.2 * middle)
        assert fan["q90"] == pytest.approx(0.8 * high + 0.2 * middle)
    line = sweep.tables()["paper"].set_index(["samples", "source"]).loc[100, "theorem2"]
    assert line["runs"] == "3/3"
    assert line["floor"].startswith(f"{sorted(run.bounds['theorem2']['floor'] for run in runs)[1]:.3g} [")
    assert "details" not in sweep.runs[0]


@needs_latex
def test_a_sweeps_table_fits_an_articles_page(sweep, tmp_path):
    files = reports.pages.report_files(sweep.record, figures=("svg",))
    table = files["tables/paper.tex"].decode()
    assert "figures/bands.svg" in files
    assert r"\caption{" in table
    assert r"\toprule" in table
    assert "Overfull" not in compiled(tmp_path, table)


@pytest.mark.parametrize(("iterations", "short"), [(0, True), (2, True), (None, False)])
def test_the_answer_tells_the_methods_limit_from_where_the_run_ended(iterations, short):
    result = checks.check(checks.load_problem(dim=4), iterations=iterations)
    answer = reports.document(result.record).summary[0]
    stated = float(re.search(r"limit lies within .* and (\S+) of the true", answer)[1])
    assert stated == pytest.approx(result.limit["floor"] ** 0.5, rel=0.01)
    assert (result.run["error"][-1] ** 0.5 > 1.01 * stated) == short == ("stopped short" in answer)


@pytest.mark.parametrize("command", ["theorem2", "compare", "lemmas", "fit"])
def test_changed_weights_are_in_the_default_answer(run, tmp_path, command):
    np.savetxt(graph := tmp_path / "W.txt", np.full((3, 3), 0.33333333), "%.8f")
    np.savetxt(data := tmp_path / "rows.csv", np.random.default_rng(0).normal(size=(30, 3)), delimiter=",")
    given = "--graph", graph, "--data", data, "--response", 1, "--penalty", 0.01, "--iterations", 3
    assert run(command, *given).stdout.count("changed by up to 1e-08") == 1


@pytest.mark.parametrize("command", [("theorem2",), ("compare", "--methods", "atc")])
def test_a_typed_step_is_not_rounded(run, command):
    assert "1.99999" in run(*command, "--dim", 2, "--step", 1.99999, "--iterations", 2).stdout


@pytest.mark.parametrize("name", ["lemmas", "concentration", "corollaries", "errata", "reproduce", "compare"])
def test_the_default_answer_fits_a_screen(name, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "100")
    stored = reports.read(Path(__file__).parents[1] / "stored" / f"format1-{name}.json")
    reports.show(stored)
    assert len(capsys.readouterr().out.splitlines()) <= 30


def test_a_violated_step_is_among_those_shown():
    stored = reports.read(Path(__file__).parents[1] / "stored" / "format1-lemmas.json")
    stored["steps"][-1]["verdict"] = "violated"
    shown = reports.document(stored).tables[0].brief
    assert {stored["steps"][-1]["name"], "theorem2", stored["budget"]["largest_share"]} <= set(shown.step)


@pytest.mark.parametrize(
    "parts",
    [{"envelope": "r0/t"}, {"rate": "1 - step", "floor": 0}, {"rate": 0.5, "floor": 0, "terms": {"own": "mu"}}],
)
def test_a_formula_given_as_text_is_refused(parts):
    with pytest.raises(InputError, match="is no formula"):
        checks.check(checks.load_problem(dim=2), Theorem("mine", "Mine", "dgd2", (), **parts), iterations=1)
