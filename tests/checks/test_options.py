"""A public call takes what its command takes. A new option that is missing here belongs in checks/options.py."""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import pytest
from click.testing import CliRunner

import checks
from checks.__main__ import main
from checks.inputs.problem_settings import ProblemSettings

OUTPUT = "json out verbose"
PROBLEM = " ".join(ProblemSettings.model_fields.keys() - {"rounds"})

# The call, its settings classes, and the options that it does without. Given objects, it needs no plug-in.
CALLS = {
    "load_problem": ("inputs.problem_settings.ProblemSettings", ""),
    "run_agents": ("agents.AgentSettings", OUTPUT),
    "plan_run": ("plan.PlanSettings", OUTPUT),
    "fit_model": ("fit.FitSettings", f"{OUTPUT} plugin"),
    "run_sweep": ("sweep.PointSettings sweep.SweepSettings", "point verbose"),
    "find_counterexample": ("falsify.SearchSettings", ""),
    "measure_concentration": ("concentration.ConcentrationSettings", ""),
    "apply_corollary": ("corollaries.CorollarySettings", ""),
    "verify_result": ("verify.VerifySettings", OUTPUT),
    "reproduce_experiment": ("reproduce.ReproduceSettings", f"{OUTPUT} plugin"),
    "check_errata": ("errata.ErrataSettings", f"{OUTPUT} plugin"),
    "check": ("inputs.problem_settings.CheckSettings", f"{PROBLEM} plugin bound"),
    "compare_methods": ("compare.CompareSettings", f"{PROBLEM} {OUTPUT} plugin"),
    "prove_rate": ("prove.ProveSettings", f"{PROBLEM} {OUTPUT} plugin"),
    "follow_proof": ("lemmas.LemmasSettings", f"{PROBLEM} {OUTPUT} plugin"),
}


def models_of(classes):
    places = (f"checks.{each}".rpartition(".") for each in classes.split())
    return [getattr(import_module(module), name) for module, _, name in places]


def test_every_call_that_has_a_command_is_listed():
    calls = {name for name in checks.__all__ if inspect.isfunction(getattr(checks, name))}
    assert calls - {"choose_radius"} == CALLS.keys()


@pytest.mark.parametrize("call", CALLS)
def test_a_call_has_the_options_and_defaults_of_its_command(call):
    classes, without = CALLS[call]
    fields = {field.alias or name: field for model in models_of(classes) for name, field in model.model_fields.items()}
    fields = {name: field for name, field in fields.items() if name not in without.split()}
    named = dict(inspect.signature(getattr(checks, call)).parameters)
    keywords = {}
    if rest := named.pop("settings", None):
        assert rest.annotation is not Any
        keywords = get_args(rest.annotation)[0].__annotations__
    assert fields.keys() - named.keys() == keywords.keys()
    for name, parameter in named.items():
        if name in fields and parameter.default is not parameter.empty:
            assert ([] if parameter.default == () else parameter.default) == fields[name].default, name
    for name, kind in keywords.items():
        if get_origin(fields[name].annotation) is Literal or fields[name].annotation in (int, float, bool):
            assert kind == fields[name].annotation, name


@pytest.mark.parametrize("call", ["load_problem", "run_agents", "plan_run", "verify_result", "reproduce_experiment"])
def test_a_call_takes_a_list_of_names_as_load_problem_does(call):
    (model,) = models_of(CALLS[call][0])
    more = {"experiment": "eyedata"} if call == "reproduce_experiment" else {}
    assert model.gather({"data": "x.csv", "features": ["a", "b,c"], **more}).features == '"a","b,c"'


def test_the_four_packages_state_the_version_that_the_program_and_a_result_do():
    (version,) = {import_module(name).__version__ for name in ("bounds", "checks", "reports", "solvers")}
    assert CliRunner().invoke(main, ["--version"]).stdout.split()[-1] == version
    assert checks.check_errata("lemma2-penalty").versions["dgd2"] == version
    assert f"\nversion: {version}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8")
