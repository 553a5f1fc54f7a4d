"""Plan the cheapest way to the pooled lasso, run it, and check its proof.

Problem: sparse regression, with 8 agents on a path that hold 30 rows each.
Algorithm: whichever method, step and gossip the planner chooses.
Guarantee: from the planned iteration on, every agent is within 1% of the pooled fit, for ever.
Source: docs/theory/schedules.md.
"""

import checks
import solvers

problem = checks.load_problem(dim=10, samples=30, agents=8, graph="path")
plan = checks.plan_run(problem, tolerance=0.01)
schedule = plan.schedule["certified"]
print(plan.tables()["front"].to_string(index=False))

method = solvers.with_momentum(schedule["method"], schedule["momentum"])
mixing = problem.with_gossip(schedule["gossip"]).with_rounds(schedule["rounds"])
trace = solvers.solve(mixing, method, step=schedule["step"], iterations=schedule["iterations"])
print(f"{method.label} took {trace.rounds[-1]:.0f} rounds, and {schedule['communication_rounds']} were planned.")

assert trace.rounds[-1] == schedule["communication_rounds"]
assert checks.verify_result(plan, problem, repeat=False).holds
