from .core.result import Result as Result
from .inputs.build import load_problem as load_problem
from .jobs.agents import run_agents as run_agents
from .jobs.check.run import check as check
from .jobs.compare import compare_methods as compare_methods
from .jobs.concentration import measure_concentration as measure_concentration
from .jobs.corollaries import apply_corollary as apply_corollary
from .jobs.errata import check_errata as check_errata
from .jobs.falsify.run import find_counterexample as find_counterexample
from .jobs.fit.predict import Fit as Fit
from .jobs.fit.run import fit_model as fit_model
from .jobs.lemmas import follow_proof as follow_proof
from .jobs.plan.radius import choose_radius as choose_radius
from .jobs.plan.run import plan_run as plan_run
from .jobs.prove import prove_rate as prove_rate
from .jobs.reproduce import reproduce_experiment as reproduce_experiment
from .jobs.sweep.run import run_sweep as run_sweep
from .jobs.verify.run import verify_result as verify_result

__version__: str
