"""What is solved, and how: problems, networks, constraint sets and the methods' one loop."""

import lazy_loader

__version__ = "0.1.0"

# The names are listed in __init__.pyi. Each loads on first use, so that --help starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
