"""The names of nodes: their one spelling, their order, and the slips that would make a new node."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from checks.inputs.cells import to_number
from checks.inputs.files import folded, some
from solvers import InputError

SHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
"""What a spreadsheet leaves of a failed formula, such as #REF!. It is neither a comment nor a name."""


def composed(text: str) -> str:
    """The text under NFC, where ü is the same however it was typed."""
    return unicodedata.normalize("NFC", text)


def node_name(text: str) -> str:
    """One spelling for each name and each whole number, so that 1, 01 and 1.0e+00 are the same node."""
    text = composed(text)
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return str(int(value)) if (value := to_number(text)).is_integer() and re.search(r"\.|[eE]\+", text) else text


def require_one_spelling(path: Path, nodes: list[str]) -> None:
    """Where a file does not declare its nodes, a slip makes a new node, and so another network."""
    spellings: dict[str, str] = {}
    for node in nodes:
        seen = "".join(letter for letter in folded(node) if unicodedata.category(letter) not in ("Cc", "Cf"))
        if "\x1b" in node:
            raise InputError(f"{path} has a terminal's colour codes in the node {node!r}; remove them")
        if (other := spellings.setdefault(seen.rstrip("."), node)) != node:
            raise InputError(f"{path} has the nodes {other!r} and {node!r}; spell them alike, or tell them apart")
    odd = [node for node in nodes if not node.isdecimal()]
    if 0 < 2 * len(odd) < len(nodes):
        raise InputError(f"{path} numbers its nodes, but also has {some(map(repr, odd))}; correct it or name them all")
    if failed := [node for node in odd if re.fullmatch(SHEET_ERROR, node)]:
        raise InputError(f"{path} has a formula's error, {failed[0]}, in place of a node; correct it")


def gaps(nodes: Iterable[str]) -> list[str] | None:
    """The runs of numbers that the nodes skip, or None unless the nodes are numbered."""
    names = set(nodes)
    if not all(name.isdecimal() and len(name) < 19 for name in names):
        return None
    skips = [(low + 1, high - 1) for low, high in pairwise(sorted(map(int, names))) if high > low + 1]
    return [str(first) if first == last else f"{first} to {last}" for first, last in skips]
