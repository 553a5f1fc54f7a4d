"""A rate for any traced method, over a class of problems and networks. docs/theory/worst-case.md has the proof."""
