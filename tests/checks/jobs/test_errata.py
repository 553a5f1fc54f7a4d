"""The errata, against numbers worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

import checks
from checks.jobs import errata

# The printed form's two sides, then the repaired form's right side.
BY_HAND = {
    "theorem2-net-units": (0.125, 0.0048, 48),
    "theorem2-net-dual-norm": (0.125, 0.0048, 48),
    "theorem2-start": (0.013395, 0.0074194, 0.61311),
    "theorem2-rho-step": (1 / 12, 5 / 67, 0.11328),
    "theorem3-zeta": (9.7656e-6, -1.2308, 1.2913),
    "lemma2-penalty": (17 / 128, 65 / 512, 17 / 128),
    "lemma3-last-line": (0.5, 0.25, 0.75),
    "lemma7-gamma": (4, 3.875, 4.5),
    "corollary1-psi": (4, 2 * 2**0.25 * 2.4**0.5, 2 * 4.8**0.5),
    "corollary1-gamma-order": (1, 0.5, 0.5),
    "corollary3-noise": (0.18265, 0.003, 0.003),
}


def test_each_fails_as_printed_and_holds_as_repaired():
    result = checks.check_errata()
    outcomes = [(entry["id"], entry["printed_holds"], entry["repaired_holds"]) for entry in result.errata]
    assert outcomes == [(name, False, True) for name in BY_HAND]
    assert not result.failed


def test_the_numbers(record):
    for entry in record("errata")["errata"]:
        found = entry["printed_left"], entry["printed_right"], entry["repaired_right"]
        assert found == pytest.approx(BY_HAND[entry["id"]], rel=1e-4), entry["id"]


def test_the_chances_agree_with_a_simulation():
    rng = np.random.default_rng(0)
    noise = np.abs(rng.standard_normal((4000, 1000))).max(axis=1) > np.sqrt(2 * np.log(1000))
    assert checks.check_errata("corollary3-noise").errata[0]["printed_left"] == pytest.approx(noise.mean(), abs=0.025)
    # Assumption 4 along a coordinate, with Ĥᵢ = xxᵀ and γ_ℓ2 = 1.
    assert np.all((rng.standard_normal((100, 2000, 2)) ** 2 - 1).max(axis=(1, 2)) > 1 + 9 * np.log(2))


def test_the_terminal_shows_statement_numbers_and_repair(run):
    shown = " ".join(run("errata", "--only", "lemma3-last-line").stdout.split())
    for words in ("1 of 1", "as extracted", "R² is ½τ_g", "0.5 > 0.25", "Write (3/2)τ_g", "0.5 ≤ 0.75"):
        assert words in shown
    assert "lemma7" not in shown


def test_an_erratum_that_does_not_come_out_is_a_failure(record, monkeypatch):
    first = errata.ERRATA[0]
    monkeypatch.setattr(errata, "ERRATA", (replace(first, test=lambda: first.test()[::-1]),))
    assert record("errata", status=1)["confirmed"] == 0


def test_an_unknown_id_lists_the_known(refusal):
    assert "lemma2-penalty" in refusal("errata", "--only", "lemma2")
