"""The manual's examples run, and its links lead somewhere.

A page's Python blocks and commands run in order, in one empty folder. A command that ends in a comment is
slow or needs the reader's own file, so only its options are checked.
"""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """("python", source) and ("run" or "parse", [command, *arguments]), in the page's order."""
    for language, body in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M):
        if language == "python":
            yield language, body
            continue
        for line in body.replace("\\\n", " ").splitlines():
            if call := re.search(r"(?:python -m checks\.|\bdgd2 )(\w.*)", line):
                runs = call.start() == 0 and " # " not in line
                yield "run" if runs else "parse", shlex.split(call[1], comments=True)


# The tutorials have tests of their own, which also read the results.
WITH_EXAMPLES = [page for page in PAGES if any(examples(page)) and page.name not in ("own-work.md", "data.md")]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for kind, example in examples(page):
        if kind == "python":
            exec(compile(example, page.name, "exec"), namespace)
        elif kind == "parse":
            import_module(f"checks.{example[0]}").main.make_context(example[0], example[1:])
        else:
            result = run(*example)
            # Exit status 1 is the answer that a search for a counterexample hopes for.
            assert result.exit_code in ((0, 1) if example[0] == "falsify" else (0,)), (example, result.output)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    objects = re.findall(r"^::: (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings} | set(objects)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$[^$]*\$", "", page.read_text(encoding="utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)
