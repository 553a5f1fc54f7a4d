"""The one error for input that cannot be used."""

import re
from collections.abc import Callable
from inspect import unwrap
from typing import Any


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""

    def __str__(self) -> str:
        return visible(super().__str__())


def visible(text: str) -> str:
    """With escapes for what would steer a terminal or turn text round, since messages quote names from files."""
    controls = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], text)


def fault(function: Callable[..., Any], what: str) -> InputError:
    """An error in what a user's function gave. No traceback passes through it, so its place is named here."""
    code = getattr(unwrap(function), "__code__", None)
    return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {what}" if code else what)
