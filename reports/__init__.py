"""A stored result in; tables, figures and pages out. Nothing is computed here."""

from reports.folder import require_writable, write, write_json
from reports.records.schema import OutputError, document, read, to_json
from reports.terminal import show
from solvers import __version__ as __version__

__all__ = ["OutputError", "document", "read", "require_writable", "show", "to_json", "write", "write_json"]
