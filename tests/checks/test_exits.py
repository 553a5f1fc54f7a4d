"""No accident ends with status 1 or a traceback, and none costs an earlier result."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "format1-errata.json"
QUICK = ("--dim=3", "--iterations=2")

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")


def python(*arguments, **options):
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | {"PYTHONPATH": str(ROOT)}} | options
    return subprocess.run([sys.executable, *map(str, arguments)], **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@posix
def test_a_closed_pipe_ends_quietly_and_the_files_are_written(closed_pipe, tmp_path):
    done = python("-m", "checks.report", STORED, "--json", tmp_path / "r.json", stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (141, "")
    assert json.loads((tmp_path / "r.json").read_text())["kind"] == "errata"


@posix
def test_help_and_a_usage_error_survive_a_closed_pipe(closed_pipe):
    done = python("-m", "checks.errata", "--help", stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (141, "")
    assert python("-m", "checks.errata", "--nothing", stderr=closed_pipe).returncode == 141


@posix
def test_standard_output_on_a_full_disk():
    with open("/dev/full", "w") as full:
        done = python("-m", "checks.report", STORED, "--json", "-", stdout=full)
    assert done.returncode == 2
    assert re.fullmatch("Error: .*standard output.*No space.*\n", done.stderr)


@pytest.mark.parametrize("option", ["--json", "--out"])
def test_a_full_disk_leaves_the_earlier_result(run, tmp_path, monkeypatch, option):
    target = tmp_path / "r.json" if option == "--json" else tmp_path
    assert run("report", STORED, option, target).exit_code == 0
    earlier, write = contents(tmp_path), Path.write_bytes

    def filling(path, content):
        write(path, content[:1000])
        if len(content) > 1000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", filling)
    done = run("report", STORED.with_name("format1-verify.json"), option, target)
    assert done.exit_code == 2
    assert re.fullmatch(f"Error: .*{re.escape(str(target))}.*No space.*\n", done.stderr)
    assert contents(tmp_path) == earlier


class Panic(BaseException):
    """As a Rust library raises."""


@pytest.mark.parametrize("kind", [ZeroDivisionError, EOFError, PermissionError, RecursionError, Panic])
def test_an_unforeseen_error_is_one_line_and_status_2(run, monkeypatch, kind):
    def fail(*_):
        raise kind("two\nlines")

    monkeypatch.setattr("checks.jobs.check.run.run_command", fail)
    monkeypatch.delenv("DGD2_TRACEBACK", raising=False)
    done = run("theorem2")
    assert done.exit_code == 2
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"Error: unforeseen {kind.__name__} in checks/test_exits.py, line ")
    monkeypatch.setenv("DGD2_TRACEBACK", "1")
    done = run("theorem2")
    assert (done.exit_code, "in fail\n" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dim = " + "[" * 500 + "]" * 500, "too deeply"),
        ("dim = " + "9" * 5000, "too many digits"),
        ("dim = 0x" + "f" * 5000, "too many digits"),
    ],
    ids=["brackets", "decimal", "hexadecimal"],
)
def test_a_settings_file_beyond_the_parser(refusal, tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    assert cause in refusal("theorem2", tmp_path / "s.toml")


def test_a_sweep_refuses_a_value_that_no_run_could_take(refusal):
    assert "rounds cannot be '1000000001'" in refusal("sweep", "--vary=rounds=1,1000000001")


def test_one_value_is_not_given_twice(record, refusal):
    assert re.search("--seed .*'1'.*'2'", refusal("theorem2", "--seed=1", "--seed=2"))
    assert record("theorem2", *QUICK, "--seed=1", "--seed=1")["options"]["seed"] == 1


@pytest.fixture
def ctrl_c():
    """Presses it. A suite that was started in the background would ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda *_, **__: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("fate", ["raised", "swallowed", "disguised"])
@pytest.mark.parametrize(
    "place", ["checks.jobs.check.run.describe_local_rate", "reports.show", "checks.delivery.report_files"]
)
def test_an_interrupted_check_replaces_nothing(run, ctrl_c, tmp_path, monkeypatch, place, fate):
    def interrupted(*_, **__):
        with suppress(*() if fate == "raised" else [KeyboardInterrupt]):
            ctrl_c()
        if fate == "disguised":
            raise ImportError("initialization failed")

    monkeypatch.setattr("checks.delivery.report_files", lambda record: {"kind.txt": record["kind"].encode()})
    outputs = ("--out", tmp_path, "--json", tmp_path / "r.json")
    assert run("report", STORED, *outputs).exit_code == 0
    earlier = contents(tmp_path)
    monkeypatch.setattr(place, interrupted)
    done = run("theorem2", *QUICK, *outputs)
    assert (done.exit_code, done.stderr) == (130, "Interrupted.\n")
    assert contents(tmp_path) == earlier


def test_ctrl_c_comes_too_late_once_a_file_is_replaced(run, ctrl_c, tmp_path, monkeypatch):
    replace = Path.replace
    presses = [ctrl_c]
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), presses and presses.pop()()))
    assert run("report", STORED, "--out", tmp_path, "--json", tmp_path / "r.json").exit_code == 0
    assert not presses
    assert (tmp_path / "r.json").read_bytes() == (tmp_path / "result.json").read_bytes()


@pytest.mark.parametrize("file", ["solvers.py", "reports/__init__.py"])
def test_a_users_module_of_our_name_is_named_and_never_run(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("open('ran', 'w')")
    done = python("-m", "checks.theorem2", cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert str(Path(file)) in line
    assert "`dgd2`" in line
    assert python("-c", "import checks", cwd=tmp_path).stderr.splitlines()[-1] == f"Import{line}"
    assert not (tmp_path / "ran").exists()


def test_a_folder_of_results_named_reports_is_no_clash(tmp_path):
    (tmp_path / "reports").mkdir()
    assert python("-c", "import checks", cwd=tmp_path).returncode == 0
