"""Whose each built-in theorem is, how it differs from the paper's, and how reports abbreviate it."""

from dataclasses import dataclass

from sympy import Expr

from bounds import theorem2, theorem3
from bounds.catalog import RELAXED
from bounds.notation import Abbreviation
from bounds.symbols import gamma_l, omega, psi2, sigma1
from bounds.theorem import Theorem


@dataclass(frozen=True)
class Source:
    """The abbreviations are put in one after the other. Their own definitions use only the `inner` ones."""

    citation: str | None = None
    changes: tuple[str, ...] = ()
    abbreviations: tuple[Abbreviation, ...] = ()
    inner: tuple[Abbreviation, ...] = ()


def source_of(theorem: Theorem) -> Source:
    """A theorem that differs in any formula from a built-in one is the user's, and is credited to nobody."""
    return next((source for known, source in _SOURCES if known == theorem), Source())


def _parts(theorem: Theorem) -> tuple[Abbreviation, ...]:
    return tuple(Abbreviation(f"Δ²_{part}", theorem.terms[part]) for part in ("stat", "net"))


def _losses(name: str, x: Expr) -> tuple[Abbreviation, ...]:
    return (
        Abbreviation(f"ζ({name})", theorem2.zeta(x), 24 * psi2),
        Abbreviation(f"c({name})", theorem2.c(x), 3 * gamma_l * sigma1),
    )


_PAPER = "the appendix of Maros and Scutari, “DGD²”, NeurIPS 2022"
_SHARP = "This project's own sharpening of {} in " + _PAPER + ". It is not in the paper, and is not peer reviewed."
_OWN = "This project's own result, from the assumptions of {}. It is not in the paper, and is not peer reviewed."
_CHOSEN = (
    "Its free parameters and its split are chosen for the least floor at a rate near the best. Its tolerances are 0 "
    "where eigenvalues serve as its constants. The values that it used are in result.json."
)
_FAIRNESS = (
    "Only text extracted from the appendix was available, so a slip may come from the extraction or be settled by "
    "the main text. The theorem stands with its printed constants; dgd2 errata runs the counterexamples."
)
_ZETA = Abbreviation("ζ", theorem3.zeta, 9 * psi2)

_SOURCES = (
    (
        theorem2.PAPER,
        Source(
            f"Theorem 2 in {_PAPER}, with the changes listed below.",
            (
                "Repaired: in Δ²_net, mean(h²) is divided by μ², where the appendix prints μ, and h is measured "
                "in the dual norm, which the appendix leaves out.",
                "Repaired: every agent must start inside the constraint. The appendix has no such premise.",
                "Repaired: the printed premise on ρ does not always bring the rate below 1, so that is checked too.",
                "Reconstructed from the proofs: the update of DGD², and Assumptions 3 and 4, which are the "
                "inequalities given above with γ_g1, γ_g2 and γ_ℓ. Those constants are measured so that they hold.",
                _FAIRNESS,
            ),
            (*_parts(theorem2.PAPER), *_losses("ν", theorem2.nu)),
            (Abbreviation("ν", theorem2.nu),),
        ),
    ),
    (theorem2.SHARP, Source(_SHARP.format("Theorem 2"), (), _losses("ω", omega))),
    (
        theorem3.PAPER,
        Source(
            f"Theorem 3 in {_PAPER}, with the changes listed below.",
            (
                "Repaired: Δ²_stat and Δ²_net are divided by 1 − α ζ, where the appendix multiplies them by "
                "1 + α ζ/(1 − ζ). G is measured in the dual norm.",
                "Proved anew: the printed proof gives only larger constants. This project's proof, which is not peer "
                "reviewed, recovers the printed ones, and does without the three premises marked “not needed”.",
                "Reconstructed from the proofs: Assumption 3, which is the inequalities given above with γ_g1 and "
                "γ_g2. Its constants are measured so that it holds.",
                _FAIRNESS,
            ),
            (*_parts(theorem3.PAPER), _ZETA),
        ),
    ),
    (theorem3.SHARP, Source(_SHARP.format("Theorem 3"), (), (_ZETA,))),
    *((form, Source(_OWN.format(form.paper.title), (_CHOSEN,))) for form in RELAXED.values()),
)
