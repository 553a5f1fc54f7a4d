"""Check Theorem 2 where it applies, and where only this project's own bounds do.

Problem: sparse regression on a ring of 5 agents, first with many rows and then with more features than rows.
Algorithm: DGD², with the step and the gossip rounds that the theorem chooses.
Guarantee: a bound is verified only if its premises are certified and the run stays under it.
"""

import checks

for features, rows, verdict in (20, 200, "verified"), (200, 10, "not-applicable"):
    problem = checks.load_problem(dim=features, samples=rows, sparsity=1)
    result = checks.check(problem, "theorem2", rounds="auto")
    print(f"{features} features and {rows} rows at each agent: the error ends at {result.run['observed_floor']:.3g}")
    for name, bound in result.bounds.items():
        floor = f", with the floor {bound['floor']:.3g}" if bound["verdict"] == "verified" else ""
        print(f"  {name} is {bound['verdict']}{floor}")
    assert (result.verdict, result.bounds["limit"]["verdict"]) == (verdict, "verified")
