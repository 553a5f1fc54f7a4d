"""The reference is made from the docstrings, so their examples must be true as they are printed."""

import doctest
import inspect

import pytest

import bounds
import checks
import solvers

PUBLIC = {f"{each.__name__}.{name}": getattr(each, name) for each in (checks, bounds, solvers) for name in each.__all__}
WITH_EXAMPLES = [name for name, value in PUBLIC.items() if callable(value) and ">>>" in (value.__doc__ or "")]


@pytest.mark.parametrize("name", checks.__all__)
def test_a_public_call_lists_its_parameters_and_has_an_example(name):
    text = inspect.getdoc(getattr(checks, name))
    listed = text.partition("Parameters\n")[2].partition("Examples\n")[0]
    names = {each.lstrip("*") for line in listed.splitlines() for each in line.split(", ")}
    assert inspect.signature(getattr(checks, name)).parameters.keys() <= names
    assert f"checks.{name}" in WITH_EXAMPLES


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_prints_what_it_shows(name):
    package = name.partition(".")[0] + "."
    own = {key.removeprefix(package): value for key, value in PUBLIC.items() if key.startswith(package)}
    examples = doctest.DocTestFinder().find(PUBLIC[name], name, globs=own)
    assert not any(doctest.DocTestRunner().run(each).failed for each in examples)
