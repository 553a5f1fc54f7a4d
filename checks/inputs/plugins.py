"""A user's own methods and bounds, from Python files."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from bounds import Bound, Theorem
from bounds.catalog import BOUNDS
from checks.inputs.files import reading
from solvers import InputError, Method
from solvers.methods import METHODS, as_method, split_momentum, with_momentum

T = TypeVar("T")


@dataclass(frozen=True)
class Plugin:
    """A file and its content, read once. It can be sent to a worker that cannot see the file."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "Plugin":
        """Read the file, without running it."""
        with reading(path, "a Python file"):
            return cls(str(path), path.read_bytes())

    @property
    def identity(self) -> dict[str, str]:
        """The name and the hash that a result stores."""
        return {"name": Path(self.path).name, "sha256": hashlib.sha256(self.source).hexdigest()}


@dataclass(frozen=True)
class Catalog:
    """What names stand for: the built-in methods and bounds, then those of the plug-ins."""

    methods: Mapping[str, Method] = field(default_factory=lambda: {name: as_method(name) for name in METHODS})
    bounds: Mapping[str, Bound] = field(default_factory=lambda: dict(BOUNDS))
    plugins: tuple[Plugin, ...] = ()

    @classmethod
    def of(cls, plugins: Iterable[Plugin | Path]) -> "Catalog":
        """Run each plug-in, and enter its `METHODS` and `BOUNDS`."""
        files = tuple(dict.fromkeys(each if isinstance(each, Plugin) else Plugin.read(each) for each in plugins))
        methods, bounds = dict(cls().methods), dict(cls().bounds)
        for plugin in files:
            for name, method in _entries(plugin, "METHODS", Method, methods):
                methods[name] = replace(method, name=name)
        for plugin in files:
            for name, bound in _entries(plugin, "BOUNDS", Bound, bounds):
                if isinstance(bound, Theorem):
                    if isinstance(bound.method, str) and bound.method not in methods:
                        raise InputError(f"{_place(plugin, bound.method)}: {name} is for no known method")
                    known = (each for each in methods.values() if each == bound.method)
                    own = methods[bound.method] if isinstance(bound.method, str) else next(known, bound.method)
                    bound = replace(bound, name=name, method=own)
                elif bound.name != name:
                    raise InputError(f"{_place(plugin, name)}: BOUNDS has {name!r}, but its name is {bound.name!r}")
                bounds[name] = bound
        return cls(methods, bounds, files)

    def method(self, method: str | Method) -> Method:
        """The method that a name stands for."""
        if isinstance(method, str) and method not in self.methods and (parts := split_momentum(method)):
            return with_momentum(self.method(parts[0]), parts[1])
        return _named("method", self.methods, method) if isinstance(method, str) else as_method(method)

    def chosen(self, methods: str | Iterable[str | Method]) -> dict[str, Method]:
        """Several methods by their names. A string holds names with commas between them."""
        chosen: dict[str, Method] = {}
        for method in map(self.method, map(str.strip, methods.split(",")) if isinstance(methods, str) else methods):
            if chosen.setdefault(method.name, method) != method:
                raise InputError(f"two methods are named {method.name!r}: give each its own `name`")
        return chosen

    def bound(self, bound: str | Bound) -> Bound:
        """The bound that a name stands for."""
        if not isinstance(bound, str | Bound):
            raise InputError(f"a bound must be a name, a Theorem or a Bound, not {type(bound).__name__}")
        return _named("bound", self.bounds, bound) if isinstance(bound, str) else bound


@contextmanager
def blaming(plugins: Sequence[Plugin]) -> Iterator[None]:
    """Turn an error that passed through a plug-in's code into one message with its file and line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        paths = {plugin.path for plugin in plugins}
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        places += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
        if not (own := [place for place in places if place[0] in paths]):
            raise
        what = error.msg if isinstance(error, SyntaxError) else error
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{own[-1][0]}, line {own[-1][1]}: {kind}{what}") from error


def _named(kind: str, table: Mapping[str, T], name: str) -> T:
    if name not in table:
        raise InputError(f"unknown {kind} {name!r}: use one of {', '.join(table)}, or add it with --plugin")
    return table[name]


@cache
def _module(plugin: Plugin) -> ModuleType:
    """The bytes that were hashed are the ones that run, so the import system and its caches stay out of it."""
    module = ModuleType(f"dgd2_plugin_{plugin.identity['sha256'][:16]}")
    module.__file__, sys.modules[module.__name__] = plugin.path, module
    if b"\0" in plugin.source:
        raise InputError(f"{plugin.path} is not Python source in UTF-8")
    with blaming([plugin]):
        exec(compile(plugin.source, plugin.path, "exec"), vars(module))
    if not {"METHODS", "BOUNDS"} & vars(module).keys():
        raise InputError(f"{plugin.path} defines neither METHODS nor BOUNDS")
    return module


def _entries(plugin: Plugin, table: str, kind: Any, taken: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    entries = vars(_module(plugin)).get(table, {})
    if not isinstance(entries, Mapping):
        raise InputError(f"{_place(plugin, table)}: {table} must be a dictionary by name")
    for name, entry in entries.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w-]*", name)):
            problem = f"the name {name!r} may hold only letters, digits, - and _"
        elif name in taken or name in ("any", "verified", "observed"):
            problem = f"the name {name!r} is taken"
        elif not isinstance(entry, kind):
            problem = f"{table}[{name!r}] must be a {kind.__name__}, not a {type(entry).__name__}"
        else:
            yield name, entry
            continue
        raise InputError(f"{_place(plugin, table)}: {problem}")


def _place(plugin: Plugin, word: str) -> str:
    """The file, and the last line on which `word` stands."""
    lines = [number for number, line in enumerate(plugin.source.splitlines(), 1) if word.encode() in line]
    return f"{plugin.path}, line {lines[-1]}" if lines else plugin.path
