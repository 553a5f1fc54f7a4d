"""What theory predicts, from plain constants or from a problem's data. It never sees a run."""

import lazy_loader

from solvers import __version__ as __version__

# The names are listed in __init__.pyi. Each loads on first use, so that --help starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
