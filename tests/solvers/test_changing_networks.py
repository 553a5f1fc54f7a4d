import pickle
from functools import reduce
from itertools import islice, product

import numpy as np
import pytest

from solvers import InputError, Network, Problem, solve
from solvers.problem.graphs import gossip_weights, named_graph, one_way_rounds, one_way_weights


def two_way(name, agents):
    return Network.from_matrix(gossip_weights(named_graph(name, agents, np.random.default_rng(0))))


def shuffles(rng, period, agents):
    """Means of permutations, which are doubly stochastic and not symmetric."""
    eye = np.eye(agents)
    return np.array([0.5 * eye + 0.3 * np.roll(eye, 1, 0) + 0.2 * rng.permutation(eye) for _ in range(period)])


def first(stream, count):
    return np.array(list(islice(stream, count)))


def project(v, radius):
    low, high = 0, np.abs(v).max()
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(np.abs(v) - middle, 0).sum() > radius else (low, middle)
    return np.sign(v) * np.maximum(np.abs(v) - high, 0)


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc", "tracking"])
def test_a_periodic_one_way_run_is_a_naive_loop(method):
    rng = np.random.default_rng(0)
    X, y, W = rng.standard_normal((5, 8, 6)), rng.standard_normal((5, 8)), shuffles(rng, 3, 5)
    rounds = iter(range(10**6))

    def mix(stack):
        for _ in range(2):
            stack = W[next(rounds) % 3] @ stack
        return stack

    def gradient(stack):
        return np.array([X[i].T @ (X[i] @ stack[i] - y[i]) / 8 for i in range(5)])

    theta = tracked = previous = np.zeros((5, 6))
    for _ in range(20):
        if method == "dgd2":
            z = mix(theta)
            moved = mix(z - 0.2 * gradient(z))
        elif method == "cta":
            moved = mix(theta) - 0.2 * gradient(theta)
        elif method == "atc":
            moved = mix(theta - 0.2 * gradient(theta))
        else:
            z = mix(theta)
            tracked, previous = mix(tracked + gradient(z) - previous), gradient(z)
            moved = z - 0.2 * tracked
        theta = np.array([project(row, 0.3) for row in moved])
    problem = Problem.from_arrays(X, y, W, 0.3 * np.eye(6)[0]).with_rounds(2)
    assert np.abs(solve(problem, method, step=0.2, iterations=20).theta - theta).max() < 1e-12


def test_three_rounds_of_one_peer_on_eight_agents_are_the_centralized_run():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((8, 5, 12)), rng.standard_normal((8, 5))
    problem = Problem.from_arrays(X, y, one_way_rounds("one-peer", 8), np.eye(12)[0])
    central = solve(problem, "pgd", step=0.2, iterations=30)
    run = solve(problem.with_rounds(3), step=0.2, iterations=30)
    assert np.abs(run.theta - central.theta).max() < 1e-13
    assert problem.network.with_rounds(3).rho == 0 < problem.network.with_rounds(2).rho


def test_exponential_graphs_by_hand():
    (W,) = one_way_rounds("exponential", 6)
    assert (W[3] == np.array([0, 1, 0, 1, 1, 1]) / 4).all()
    assert [np.flatnonzero(W[3]).tolist() for W in one_way_rounds("one-peer", 6)] == [[3, 4], [3, 5], [1, 3]]
    assert Network.from_matrix(one_way_rounds("one-peer", 6)).links == 6
    assert all(Network.from_matrix(one_way_rounds(n, m)).fixed for n in ("one-peer", "exponential") for m in (1, 2))


@pytest.mark.parametrize("period", [1, 2])
def test_the_mean_square_rate_agrees_with_enumeration(period):
    paw = np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]], bool)
    matrices, loss = [gossip_weights(paw), two_way("path", 4).W][:period], 0.3

    def outcomes(W):
        links = np.argwhere(np.triu(W, 1))
        for lost in product([False, True], repeat=len(links)):
            drawn = W.copy()
            for i, j in links[list(lost)]:
                drawn[[i, j], [i, j]] += W[i, j]
                drawn[i, j] = drawn[j, i] = 0
            yield np.prod(np.where(lost, loss, 1 - loss)), drawn

    moment = np.zeros((4, 4))
    for draws in product(*map(outcomes, matrices)):
        whole = reduce(lambda done, draw: draw[1] @ done, draws, np.eye(4))
        moment += np.prod([chance for chance, _ in draws]) * whole.T @ whole
    network = Network.from_matrix(matrices).with_loss(loss)
    assert network.mean_square_rate ** (2 * period) == pytest.approx(np.linalg.norm(moment - 1 / 4, 2), rel=1e-13)


def test_links_fail_independently_at_the_stated_rate_and_their_weight_stays_home():
    whole = two_way("star", 4)
    rounds = first(whole.with_loss(0.2).each_round(), 4000)
    assert (rounds == rounds.transpose(0, 2, 1)).all()
    assert np.abs(rounds.sum(axis=2) - 1).max() < 1e-15
    lost = rounds[:, 0, 1:] == 0
    assert (lost | (rounds[:, 0, 1:] == whole.W[0, 1:])).all()
    assert (rounds[:, 1, 2:] == 0).all()
    assert np.abs(lost.mean(axis=0) - 0.2).max() < 0.025
    assert np.abs(np.corrcoef(np.hstack([lost[1:], lost[:-1]]).T) - np.eye(6)).max() < 0.06


@pytest.mark.parametrize(
    ("agents", "rounds", "loss"), [(5, 1, 0.3), (5, 7, 0.3), (100, 15, 0.3), (5, 2, 0), (5, 21, 0)]
)
def test_a_step_is_the_product_of_its_rounds(agents, rounds, loss):
    network = two_way("ring", agents) if loss else Network.from_matrix(shuffles(np.random.default_rng(0), 6, agents))
    network, count = network.with_loss(loss, 3).with_rounds(rounds), 200 // agents
    groups = first(network.each_round(), count * rounds).reshape(count, rounds, agents, agents)
    steps = np.array([reduce(lambda done, W: W @ done, group) for group in groups])
    assert np.abs(first(network.steps(), count) - steps).max() < 1e-14
    apart = steps - 1 / agents
    largest = max(np.linalg.norm(each, 2) for each in apart)
    assert network.lasting(count).rho == pytest.approx(largest, abs=4 * agents * 2.0**-52)  # What the bounds allow for.
    assert network.lasting(1).omega == pytest.approx(max(np.abs(apart[0]).sum(axis).max() for axis in (0, 1)))


def test_the_draws_follow_the_seed():
    network = two_way("ring", 5).with_loss(0.4, 1).with_rounds(2)
    drawn = first(network.steps(), 50)
    assert (first(network.steps(), 50) == drawn).all()
    assert (first(pickle.loads(pickle.dumps(network)).steps(), 50) == drawn).all()
    assert (first(network.with_seed(2).steps(), 50) != drawn).any()
    assert (network.with_loss(0).W == two_way("ring", 5).with_rounds(2).W).all()


@pytest.mark.parametrize("name", ["W", "deviation", "eigenvalues"])
def test_a_changing_network_has_no_single_matrix(name):
    for network in (two_way("ring", 5).with_loss(0.1), Network.from_matrix(one_way_rounds("exponential", 5))):
        with pytest.raises(InputError, match="needs a fixed symmetric W"):
            getattr(network, name)


@pytest.mark.parametrize("agents", [4, 200])
def test_sinkhorn_scales_a_cycle_with_a_chord(agents):
    hears = np.roll(np.eye(agents, dtype=bool), 1, axis=0)
    hears[agents // 2, 0] = True
    W = one_way_weights(hears, ())
    assert ((W > 0) == (hears | np.eye(agents, dtype=bool))).all()
    assert max(np.abs(W.sum(axis) - 1).max() for axis in (0, 1)) < 1e-13
    if agents == 4:
        plain = hears + np.eye(4)
        for _ in range(1000):
            plain = (plain / plain.sum(axis=0)).T
        assert np.abs(W - plain).max() < 1e-13


def test_rounded_weights_are_made_exact_without_new_links():
    W = shuffles(np.random.default_rng(0), 3, 7)
    found = Network.from_matrix(W.astype(np.float32)).matrices
    assert ((found > 0) == (W > 0)).all()
    assert max(np.abs(found.sum(axis) - 1).max() for axis in (1, 2)) < 3e-15
    assert np.abs(found - W).max() < 1e-7


def test_rounding_leaves_no_negative_weight_on_an_empty_diagonal():
    swap = np.array([[0, 1 + 9e-8], [1 + 9e-8, 0]])
    found = Network.from_matrix([swap, np.full((2, 2), 0.5)]).matrices[0]
    assert (found == [[0, 1], [1, 0]]).all()


def test_the_mean_square_rate_of_a_long_period_does_not_underflow():
    rounds = [rate * np.eye(2) + (1 - rate) / 2 for rate in (0.5, 0.32)] * 300
    assert Network.from_matrix(rounds).mean_square_rate == pytest.approx(0.4)


PAIRS = np.kron(np.eye(2), np.full((2, 2), 0.5))


@pytest.mark.parametrize(
    ("W", "cause"),
    [
        ([PAIRS, np.eye(4)], "union .* not connected: node 2"),
        ([PAIRS, PAIRS + np.diag([0, 0, 0.25, 0])], r"W\[1\] is not doubly stochastic: row 2 .* 1.25"),
        ([[[0.5, 0.5], [0.2, 0.8]]], r"W\[0\] is not doubly stochastic: column"),
        ([np.roll(np.eye(3), 1, 0)], "does not mix"),
    ],
)
def test_bad_sequences_are_refused(W, cause):
    with pytest.raises(InputError, match=cause):
        Network.from_matrix(W)


def test_bad_losses_are_refused():
    for loss in (1, -0.1, np.nan, "0.1"):
        with pytest.raises(InputError, match=r"must lie in \[0, 1\)"):
            two_way("ring", 4).with_loss(loss)
    with pytest.raises(InputError, match="two-way"):
        Network.from_matrix(one_way_rounds("one-peer", 4)).with_loss(0.1)
    with pytest.raises(InputError, match=r"10000.*loses links"):
        two_way("ring", 4).with_loss(0.1).with_rounds(10_001)


@pytest.mark.parametrize("rounds", [2, 5, 1000, 10**9])
def test_powers_from_one_decomposition_are_accurate(rounds):
    network = two_way("grid", 30).with_rounds(rounds)
    assert np.abs(network.W - 1 / 30 - np.linalg.matrix_power(network.base - 1 / 30, rounds)).max() < 2e-15
    assert np.abs(network.W.sum(axis=1) - 1).max() < 1e-15
    assert (network.W == network.W.T).all()
    assert np.abs(network.eigenvalues - np.linalg.eigvalsh(network.W)).max() < 1e-14
