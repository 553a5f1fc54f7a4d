"""The front door: inputs, commands and verdicts."""

import os
import sys
from importlib.util import find_spec

import lazy_loader


def _refuse_clash() -> None:
    """Python looks in the current folder first, where a user's own solvers.py would be taken for this project's.

    Stop before such a file is run: a command with one message and status 2, and an import with an ImportError.
    """
    home = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    for name in ("bounds", "reports", "solvers"):
        if not (spec := find_spec(name)):
            continue
        found = spec.origin or next(iter(spec.submodule_search_locations or [name]))
        if os.path.realpath(found) != os.path.realpath(os.path.join(home, name, "__init__.py")):
            message = (
                f"{found} hides dgd2's own package {name!r}. "
                "Rename it, or use the command `dgd2`, which imports nothing from the current folder"
            )
            # Python sets argv[0] to -m while it looks for the module to run.
            if not (sys.argv[0] == "-m" or os.path.basename(sys.argv[0]) == "dgd2"):
                raise ImportError(message)
            print(f"Error: {message}", file=sys.stderr)
            sys.exit(2)


_refuse_clash()

from solvers import __version__ as __version__  # noqa: E402

# The names are listed in __init__.pyi. Each loads on first use, so that --help starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
