"""Compare methods on a slow network, where some reach the pooled fit and others stop short of it.

Problem: sparse regression, with 8 agents on a path and one round of gossip in each mixing step.
Goal: every agent within 1% of the pooled fit. Each method gets its own best step.
"""

import checks

problem = checks.load_problem(dim=10, samples=30, agents=8, graph="path")
methods = ["dgd2", "tracking", "exact-diffusion"]
result = checks.compare_methods(problem, methods, tune=True, tolerance=0.01, iterations=200)
for method in result.methods.values():
    rounds = method["rounds_to_goal"]
    print(f"{method['label']}, step {method['step']:.3g}:", f"{rounds} rounds" if rounds else "misses the goal")
assert result.methods["exact-diffusion"]["rounds_to_goal"] < result.methods["tracking"]["rounds_to_goal"]
