"""How any view says what was read and what was done to it."""

import pandas as pd

from reports.document import Table
from reports.markup import text
from reports.stored import Record


def problem_notes(problem: Record) -> list[str]:
    """Sentences on the source, the shards, the network and the point that errors are measured from."""
    if "data_file" in problem:
        treated = "features standardized, response centred" if problem["standardized"] else "not standardized"
        held_out = f", {problem['test_rows']} more rows held out" if problem["test_rows"] else ""
        sheet = f", sheet {problem['sheet']}" if "sheet" in problem else ""
        features = f" on {problem['features']}" if "features" in problem else ""
        source = f"{problem['data_file']['name']}{sheet}, response {problem['response']}{features}; {treated}{held_out}"
    elif "model" in problem:
        source = f"{problem['model']} model, noise {text(problem['noise'])}, seed {problem['seed']}"
    else:
        source = problem.get("instance_file", {}).get("name", "arrays") + ", used as given"
    sizes = " to ".join(map(str, sorted({min(problem["shards"]), max(problem["shards"])})))
    dealt = f", by the column {problem['agent_column']}" if "agent_column" in problem else ", in the file's order"
    dealt = dealt if "data_file" in problem else ""
    graph = f"{problem['graph']}, {problem['weights']} weights" if "graph" in problem else "the given W"
    notes = [
        f"Data: {source}. {problem['rows']} rows × {problem['dim']} features; {problem['agents']} agents with "
        f"{sizes} rows each{dealt}; {problem['regularizer']} radius {text(problem['radius'])}; "
        f"Σ is {problem['covariance']}.",
        f"Network: {graph}; ρ = {text(problem['base_rho'])} per round; rounds per mixing step: {problem['rounds']}.",
    ]
    if problem["reference"] == "theta_hat":
        solution = problem["centralized"]
        notes.append(
            "The true parameter is unknown, so θ* stands for the centralized solution, and errors and bounds are "
            f"distances to it (loss {solution['loss']:.10g}, duality gap {solution['duality_gap']:.1e})."
        )
    return notes + problem["notes"]


def agents_table(problem: Record) -> Table:
    """Which node is which agent, and how many rows it holds."""
    agents = range(problem["agents"])
    frame = pd.DataFrame({"agent": agents, "node": problem.get("nodes", agents), "rows": problem["shards"]})
    if "holders" in problem:
        frame.insert(2, "value in the data", problem["holders"])
    return Table("agents", "Agents", frame, on_terminal=False)
