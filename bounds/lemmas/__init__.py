"""Every step of both proofs, as an inequality that can be evaluated on an instance."""

from bounds.catalog import THEOREMS
from bounds.lemmas import cta, dgd2, general, relaxed
from bounds.lemmas.case import Case
from bounds.lemmas.instance import Instance
from bounds.lemmas.lemma import Comparison, Lemma, Proof
from bounds.lemmas.printed import PRINTED, REPAIRS

PROOFS: dict[str, Proof] = {"theorem2": dgd2.PROOF, "theorem3": cta.PROOF, **relaxed.PROOFS}

LEMMAS: dict[str, Lemma] = {
    lemma.name: lemma
    for lemma in (
        *general.LEMMAS,
        *(lemma for proof in PROOFS.values() for lemma in proof.lemmas),
        *map(relaxed.as_lemma, THEOREMS.values()),
    )
}
"""Everything that is claimed to be true, the theorems included."""

__all__ = ["LEMMAS", "PRINTED", "PROOFS", "REPAIRS", "Case", "Comparison", "Instance", "Lemma", "Proof"]
