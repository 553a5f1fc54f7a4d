"""Every step of both proofs, as an inequality that can be evaluated on an instance."""

from bounds.catalog import FORMS
from bounds.lemmas import cta, dgd2, general
from bounds.lemmas.case import Case
from bounds.lemmas.instance import Instance
from bounds.lemmas.lemma import Comparison, Lemma, Proof
from bounds.lemmas.printed import PRINTED, REPAIRS

PROOFS: dict[str, Proof] = {"theorem2": dgd2.PROOF, "theorem3": cta.PROOF}

LEMMAS: dict[str, Lemma] = {
    lemma.name: lemma
    for lemma in (
        *general.LEMMAS,
        *(lemma for name, proof in PROOFS.items() for lemma in (*proof.lemmas, *map(Lemma.of, FORMS[name]))),
    )
}
"""Everything that is claimed to be true, the theorems included."""

__all__ = ["LEMMAS", "PRINTED", "PROOFS", "REPAIRS", "Case", "Comparison", "Instance", "Lemma", "Proof"]
