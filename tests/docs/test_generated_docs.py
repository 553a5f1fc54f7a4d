"""The parts of the manual that are written from the code."""

import runpy
from pathlib import Path

import pytest
import sympy

from bounds import symbols, theorem2, theorem3
from bounds.notation import latex

GENERATE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "docs" / "generate.py"))


@pytest.mark.parametrize("page", GENERATE["PAGES"], ids=lambda page: page.name)
def test_the_page_is_current(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- generated:" in text
    assert text == GENERATE["current"](page), "run python docs/generate.py"


def test_a_formula_reads_as_it_is_written_by_hand():
    assert latex(theorem3.net) == r"\frac{16 \alpha V}{\mu \left(1 - \rho\right)}"
    assert latex(1 - symbols.alpha * theorem3.zeta) == r"1 - 9 \alpha {\Psi^2} \tau_g"


def test_an_abbreviation_changes_no_formula():
    zeta = theorem2.zeta(theorem2.nu)
    short = GENERATE["abbreviate"](theorem2.PAPER.floor, "z", zeta, symbols.tau_g)
    assert not short.has(symbols.tau_g, symbols.tau_l)
    assert sympy.cancel(short.subs(sympy.Symbol("z"), zeta) - theorem2.PAPER.floor) == 0
