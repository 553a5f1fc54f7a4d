"""A search for a counterexample to Theorem 2 on networks that change: `python -m benchmarks.carried`.

Each case meets the sharp form's premises, mostly at their limits, and is climbed toward breaking one inequality of
the proof in docs/theory/changing-networks.md. The climb also gets false variants, to show that it can find a fault.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import click
import numpy as np
import scipy.linalg
import scipy.special

from benchmarks.measure import print_table
from benchmarks.networks import KINDS, changing_network
from bounds import assess, theorem2
from bounds.formula import evaluate
from solvers import L1Ball, NuclearBall, Problem, solve
from solvers.problem import Array, Ball

Genes = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Case:
    """One iteration of DGD², from the errors `e` to `next`, with the steps A and B."""

    ball: Ball
    A: Array
    B: Array
    Sigma: Array
    D: Array
    g: Array
    e: Array
    next: Array
    values: dict[str, float]

    def spread(self, step: Array) -> Array:
        """The hᵢ of a step."""
        return np.asarray(self.ball.dual((step - 1 / len(step)) @ self.g))

    def with_noise(self, step: Array) -> dict[str, float]:
        """The constants, with h from this step."""
        h = self.spread(step)
        return self.values | {"net_gradient": float(h.mean()), "net_gradient_squared": float((h**2).mean())}


def draw(rng: np.random.Generator, reach: float) -> Genes:
    """The numbers that a case is made from. Any values give a case that meets the premises.

    `reach` scales the error. Near 0 the floor decides, and otherwise the rate does.
    """
    m, d = int(rng.integers(2, 6)), int(rng.integers(1, 5))
    shapes = {"root": (d, d), "parts": (m, d, d), "g": (m, d), "e": (m, d), "theta": (d,), "mix": (2, 3), "dial": (12,)}
    genes: Genes = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
    genes["_turns"] = np.array([[rng.permutation(np.eye(m)) for _ in range(3)] for _ in range(2)])
    genes["_kind"] = np.array([d == 4 and rng.random() < 0.5, rng.integers(1, d + 1), rng.integers(1, 3)], float)
    return genes | {"_reach": np.array(reach)}


def build(genes: Genes) -> Case:
    """γ and τ are exact or safe, and the step, τ_g and ω take a share of their limits."""
    (m, d), dial, (nuclear, support, kept) = genes["g"].shape, genes["dial"], genes["_kind"].astype(int)
    share, size, eye = np.clip(0.8 + dial, 1e-3, 1), 10 ** np.clip(dial - 0.5, -4, 1.5), np.eye(d)
    theta = np.where(np.arange(d) < support, genes["theta"] * size[0] ** np.arange(d), 0)
    ball: Ball = (NuclearBall if nuclear else L1Ball)(1.0)
    theta /= ball.norm(theta)
    root = scipy.linalg.expm(min(size[1], 0.3) * np.tanh(genes["root"]))
    Sigma = root @ root.T
    mu, L = np.linalg.eigvalsh(Sigma)[[0, -1]]
    local = eye + size[2] * genes["parts"]
    local = local @ local.swapaxes(1, 2)
    whole = np.linalg.eigvalsh(local.mean(axis=0))
    local /= min(2 * whole[0] / (1.5 - share[3] / 2), whole.mean()) if whole[0] < 0.5 or dial[3] > 0 else 1
    # In the basis where Σ = I. Part of each deviation is left to τ, which is at most L times that part.
    tau_g_limit = 5 * mu / 36 / (24 * kept)
    tau_g = share[4] * tau_g_limit * (dial[4] > -1) * 0.99
    local *= 1 - 2 * tau_g / L
    gamma_g2 = max(np.linalg.eigvalsh(local.mean(axis=0))[-1] - 1 - tau_g / L, 0)
    gamma = np.abs(np.linalg.eigvalsh(local) - 1).max()
    gamma_l, tau_l = gamma * share[5], gamma * (1 - share[5]) * L
    room = min(5 * mu / 144 / (3 * gamma_l * L + 1e-300), (tau_g_limit - tau_g) / (tau_l + 1e-300))
    steps = np.einsum("sk,skij->sij", scipy.special.softmax(2 * genes["mix"], axis=1), genes["_turns"]) - 1 / m
    steps *= share[6:8, None, None]
    omega = max(np.abs(steps).sum(axis=axis).max() for axis in (1, 2)) + 1e-300
    scale = min(1, (np.sqrt(1 + room) - 1) / omega)
    (A, B), step = scale * steps + 1 / m, share[8] / (L + gamma_g2 * L)
    H, g = root @ local @ root.T, size[9] * L * (genes["g"] - share[10] * genes["g"].mean(axis=0))
    e = ball.project_rows(theta + size[11] * genes["_reach"] * genes["e"]) - theta
    u = A @ e
    after = ball.project_rows(theta + B @ (u - step * (np.einsum("ijk,ik->ij", H, u) + g))) - theta
    values = {"step": step, "mu": mu, "L": L, "sigma1": L, "omega": scale * omega, "psi2": kept, "gamma_l": gamma_l}
    values |= {"misfit": np.sort(ball.magnitudes(theta))[:-kept].sum(), "dual_gradient": ball.dual(g.mean(axis=0))}
    values |= {"tau_g": tau_g, "tau_l": tau_l, "gamma_g2": gamma_g2, "curvature": mu / 2}
    values |= {"radius": 1.0, "reference_norm": 1.0, "start_norm": 0.0}
    assert all(premise.holds(values, 1e-6) for premise in theorem2.SHARP.premises)
    assert np.linalg.eigvalsh(Sigma / 2 - H.mean(axis=0))[-1] <= tau_g + 1e-9 * L
    return Case(ball, A, B, Sigma, Sigma - H, g, e, after, {name: float(value) for name, value in values.items()})


def _dot(x: Array, y: Array) -> float:
    return float(np.vdot(x, y)) / len(x)


def _projection(case: Case, transposed: bool = True) -> tuple[float, float]:
    u, v, step = case.A @ case.e, (case.B.T if transposed else case.B) @ case.next, case.values["step"]
    kept = _dot(u, u - step * u @ case.Sigma) + _dot(v, v - step * v @ case.Sigma)
    pushed = 2 * step * _dot(v, np.einsum("ijk,ik->ij", case.D, u) - case.g)
    return 2 * _dot(case.next, case.next), kept - _dot(u - v, u - v - step * (u - v) @ case.Sigma) + pushed


def _local(case: Case) -> tuple[float, float]:
    u, v, values = case.A @ case.e, case.B.T @ case.next, case.values
    left = _dot(v, np.einsum("ijk,ik->ij", case.D, u)) - v.mean(axis=0) @ case.D.mean(axis=0) @ u.mean(axis=0)
    both = np.vstack([case.e, case.next])
    p = values["gamma_l"] * values["sigma1"] * _dot(both, both) + values["tau_l"] * np.mean(case.ball.norm(both) ** 2)
    return 2 * left, 6 * values["omega"] * (2 + values["omega"]) * p


def _noise(case: Case, step: Array) -> tuple[float, float]:
    left = case.next.mean(axis=0) @ case.g.mean(axis=0) - _dot(case.B.T @ case.next, case.g)
    return left, float(np.mean(case.spread(step) * case.ball.norm(case.next)))


def _recursion(case: Case, step: Array) -> tuple[float, float]:
    """r'² ≤ λr² + (1 − λ)·floor, from which the theorem follows by induction.

    It is divided by 1 − λ, or the climb would end at a short step, where any such inequality is tight.
    """
    values = case.with_noise(step)
    rate, floor = evaluate(theorem2.SHARP.rate, values), evaluate(theorem2.SHARP.floor, values)
    before, after = _dot(case.e, case.e), _dot(case.next, case.next)
    return float((after - before) / (1 - rate) + 2 * before), float(before + floor)


Sides = Callable[[Case], tuple[float, float]]
TRUE: dict[str, Sides] = {
    "1. The projection": _projection,
    "2. The local terms": _local,
    "5. The noise": lambda case: _noise(case, case.B),
    "6. The recursion": lambda case: _recursion(case, case.B),
}
FALSE: dict[str, Sides] = {
    "False: 1 with B for Bᵀ": lambda case: _projection(case, transposed=False),
    "False: 5 with h from Bᵀ": lambda case: _noise(case, case.B.T),
    "False: 6 with h from A": lambda case: _recursion(case, case.A),
}


def climb(sides: Sides, seed: int, starts: int, moves: int) -> float:
    """The largest ratio of left to right side that is found. The right side is raised for rounding."""
    rng, best = np.random.default_rng(seed), -np.inf

    def ratio(genes: Genes) -> float:
        case = build(genes)
        left, right = sides(case)
        return left / (max(right, 0) + 1e-12 * (np.abs(case.e).max() + np.abs(case.next).max()) + 1e-24)

    for start in range(starts):
        drawn = (draw(rng, 1e-8 if start % 2 else 1.0) for _ in range(10))
        reached, genes = max(((ratio(each), each) for each in drawn), key=lambda pair: pair[0])
        for _ in range(moves):
            name = str(rng.choice([*(name for name in genes if name[0] != "_"), "dial", "dial"]))
            nudge = rng.standard_normal(genes[name].shape) * (rng.random(genes[name].shape) < 0.4)
            trial = genes | {name: genes[name] + 10 ** rng.uniform(-1, 0.3) * nudge}
            if (found := ratio(trial)) >= reached:
                reached, genes = found, trial
        best = max(best, reached)
    return best


def whole_run(seed: int) -> list[float]:
    """Each form that applies to a random problem, with the project's own constants: the run's closest approach."""
    rng = np.random.default_rng(seed)
    m, d = int(rng.integers(3, 7)), int(rng.integers(1, 5))
    X = rng.standard_normal((40, d)) + 10 ** rng.uniform(-5, 0) * rng.standard_normal((m, 40, d))
    theta = rng.standard_normal(d) * (np.arange(d) < rng.integers(1, d + 1))
    noise = rng.choice([0, 0.01, 1]) * rng.standard_normal((m, 40))
    y = X @ theta + noise - rng.integers(2) * noise.mean(axis=0)
    Sigma = np.einsum("ijk,ijl->kl", X, X) / (40 * m)
    start = L1Ball(float(np.abs(theta).sum())).project_rows(theta + 10 ** rng.uniform(-4, 1) * X[:, 0])
    network = changing_network(rng, m, KINDS[seed % len(KINDS)])
    problem = Problem.from_arrays(X, y, network, theta, Sigma=Sigma, theta0=start)
    ratios = []
    for form in (theorem2.PAPER, theorem2.SHARP):
        found = assess(problem, replace(form, changing_networks=True), rounds="auto" if seed % 2 else None).lasting(60)
        if (prediction := found.predictions[form.name]).applies:
            error = solve(found.problem, step=found.step, iterations=30).error
            ratios.append(float(np.max((error / (prediction.envelope(error[0], 30) + 1e-26))[1:])))
    return ratios


@click.command()
@click.option("--starts", default=16, help="Climbs on each true inequality, of 300 cases each.")
@click.option("--runs", default=100, help="Whole runs.")
def main(starts: int, runs: int) -> None:
    """Exit with 1 if a true inequality breaks, or if a false one does not."""
    true = {name: climb(sides, 0, starts, 290) for name, sides in TRUE.items()}
    false = {name: climb(sides, 0, starts // 2, 290) for name, sides in FALSE.items()}
    ratios = [ratio for seed in range(runs) for ratio in whole_run(seed)]
    true[f"{len(ratios)} envelopes that apply, on {runs} problems"] = max(ratios)
    print_table(["", "Largest left/right"], [[name, f"{value:.12g}"] for name, value in (true | false).items()])
    raise SystemExit(int(max(true.values()) > 1 or min(false.values()) <= 1))


if __name__ == "__main__":
    main()
