"""Both sides of every lemma against a second transcription, in stacked matrices and with no shared code.

A search cannot vouch for a constant where a lemma has slack. This does.
"""

from functools import cache

import numpy as np
import pytest
from scipy.linalg import block_diag

from bounds.lemmas import LEMMAS, PRINTED, Case


@cache
def example():
    """Nothing in it is 0, 1 or equal to anything else. Its premises need not hold."""
    rng = np.random.default_rng(7)
    S, P = (F @ F.T / 4 + np.eye(4) for F in rng.standard_normal((2, 4, 4)))
    W = np.array([[0.1, 0.6, 0.3], [0.6, 0.2, 0.2], [0.3, 0.2, 0.5]])
    X, y, points = rng.standard_normal((3, 5, 4)), rng.standard_normal((3, 5)), rng.standard_normal((2, 3, 4))
    gammas = {"gamma_g1": 0.31, "gamma_g2": 0.83, "gamma_l": 0.17, "tau_g": 0.0011, "tau_l": 0.0007}
    target = np.array([1.5, -0.2, 0.9, 0.1])
    case = Case(X, y, W, target, S, P, *points, norm_scale=1.3, kept=2, step=0.07, epsilon=0.6, **gammas)
    return case.instance(), transcription(case)


def transcription(case):
    m, n, d = case.X.shape
    a, eps, scale = case.step, case.epsilon, case.norm_scale
    g1, g2, gl, tg, tl = case.gamma_g1, case.gamma_g2, case.gamma_l, case.tau_g, case.tau_l
    local = [X.T @ X / n for X in case.X]
    Id, J, W = np.eye(m * d), np.kron(np.full((m, m), 1 / m), np.eye(d)), np.kron(case.W, np.eye(d))
    S, P, H = np.kron(np.eye(m), case.Sigma), np.kron(np.eye(m), case.Sigma_prime), block_diag(*local)
    A, D, C = W - J, S - H, Id - J
    e, f = (case.theta0 - case.theta_star).ravel(), (case.theta1 - case.theta_star).ravel()
    g = np.concatenate([X.T @ (X @ case.theta_star - y) / n for X, y in zip(case.X, case.y, strict=True)])

    def form(v, M=Id, w=None):
        return v @ M @ (v if w is None else w) / m

    def R(v):
        return scale * np.abs(v.reshape(m, d)).sum(axis=1)

    def dual(v):
        return np.abs(v.reshape(m, d)).max(axis=1) / scale

    mu, *_, L = np.linalg.eigvalsh(case.Sigma)
    s1, eta = np.linalg.norm(case.Sigma_prime, 2), np.linalg.norm(D, 2)
    rho, om = np.linalg.norm(A, 2), np.linalg.norm(A, np.inf)
    k, b, G, h, V = 2 * scale**2, 0.3 * scale, dual(J @ g)[0], dual(A @ g), form(g)
    h1, h2, psi, nu = h.mean(), (h**2).mean(), k**0.5, rho * m**1.5
    r, rn, x, xn, y, yn = (form(v, M) for M in (Id, J, C) for v in (e, f))
    Re, Rf, Me, Mf = R(J @ e)[0], R(J @ f)[0], (R(e) ** 2).mean(), (R(f) ** 2).mean()
    u, un, lengths = W @ e, W @ f, np.linalg.norm(f.reshape(m, d), axis=1)
    outside = R(f * np.tile([0, 1, 0, 1], m))

    def c(w):
        return 3 * gl * s1 * w * (2 + w)

    def zeta(w):
        return 24 * k * (tg + tl * w * (2 + w))

    def rate(w):
        return (1 - a * mu / 2 + a * c(w) + a * zeta(w)) / (1 - a * zeta(w))

    def paper2(net=192 * k * h2 / mu**2):
        misfit = 24 * b * (G + h1) / mu + 144 * zeta(nu) * b**2 / (mu * k)
        return (64 * k * G**2 / mu**2 + net + misfit) / (1 - a * zeta(nu))

    def lemma2(penalty):
        drift = form(u, Id - a * S) - a * form(un, S) - form(u - un, Id - a * S)
        return rn, drift - form(f, penalty) + 2 * a * form(D @ u - g, Id, un)

    def lemma3(weight):
        squares = g1 / 2 * (form(J @ e, P) + form(J @ f, P)) + g2 / 2 * form(J @ (e - f), P)
        return form(J @ e, D, J @ f), squares + weight * tg * (Re**2 + Rf**2)

    def lemma7(gamma):
        first = eps / 2 * (gamma * form(J @ e, P) + tg * Re**2 + form(J @ e, S))
        return form(J @ e, D, C @ f), first + (eta * yn + form(C @ f, S)) / (2 * eps)

    sharp2 = 64 * k * (G**2 + 3 * h2) / mu**2 + 64 / 3 * b * (G + h1) / mu + 32 / 3 * zeta(om) * b**2 / (mu * k)
    B2 = 12 * k * G**2 / mu + 36 * k * h2 / mu + 4 * b * (G + h1) + 2 * zeta(om) * b**2 / k
    cross = 1.5 * om * (gl * s1 * (x + rn) + tl * (Re**2 + Mf))
    mirror = 1.5 * om * (gl * s1 * (xn + r) + tl * (Rf**2 + Me))
    network = 1.5 * om**2 * (gl * s1 * (r + rn) + tl * (Me + Mf))
    stacked, paired = gl * m * (form(e, P) + form(f, P)), G * Rf + (h * R(f)).mean()
    pull = psi * (G + h2**0.5) * rn**0.5

    z, z0, curved = 9 * k * tg, 48 / 7 * k * tg, form(J @ e, H) + form(J @ f, H)
    rate3, rate0 = (1 - a * mu / 4 + a * z) / (1 - a * z), (1 - 3 * a * mu / 7 + a * z0) / (1 - a * z0)
    main3 = 128 * k * G**2 / mu**2 + 16 * b * G / mu + 16 * a * V / ((1 - rho) * mu)
    misfit3 = 144 * z * b**2 / (mu * k) / (1 - a * z)
    paper3 = main3 / (1 - a * z) + misfit3
    sharp3 = 28 * k * G**2 / mu**2 + 12 * b * G / mu + 6 * a * V / ((1 - rho) * mu) + 32 / 7 * z * b**2 / (mu * k)
    B3 = 28 / 3 * k * G**2 / mu + 4 * b * G + 2 * a * V / (1 - rho) + 96 / 7 * tg * b**2

    return {
        "cone-inequality": (R(f), 2 * psi * lengths + 2 * b),
        "cone-squared": (R(f) ** 2, 4 * (1 + eps) * k * lengths**2 + 4 * (1 + 1 / eps) * b**2),
        "decomposability": (2.4 * scale + outside,) * 2,
        "holder": (np.abs((g * f).reshape(m, d).sum(axis=1)), dual(g) * R(f)),
        "omega": (om, rho * (m - 1) ** 0.5),
        "lemma2": lemma2(Id - W @ W),
        "split": (form(u, D, un),) * 2,
        "lemma3": lemma3(1.5),
        "lemma4-cross": (form(J @ e, D, A @ f), cross),
        "lemma4-mirror": (form(A @ e, D, J @ f), mirror),
        "lemma4-network": (form(A @ e, D, A @ f), network),
        "lemma4-cross-printed": (form(J @ e, D, A @ f), 1.5 * m**0.5 * rho * (stacked + tl * m * (Re**2 + Mf))),
        "lemma4-network-printed": (form(A @ e, D, A @ f), 1.5 * rho**2 * m**2 * (stacked + tl * m * (Me + Mf))),
        "step": (a * form(u - un, S) + a * g2 * form(J @ (e - f), P), form(u - un)),
        "curvature": (form(u) + a * g1 * form(J @ e, P) + a * mu / 2 * r, r + a * form(u, S)),
        "curvature-next": (a * g1 * form(J @ f, P) + a * mu / 2 * rn, a * form(un, S) + form(f, Id - W @ W)),
        "tolerance": (
            3 * tg * (Re**2 + Rf**2) + 2 * (cross + mirror + network),
            (c(om) + zeta(om)) * (r + rn) + 2 * zeta(om) * b**2 / k,
        ),
        "noise-holder": (-form(g, W, f), paired),
        "noise-cone": (paired, 2 * pull + 2 * b * (G + h1)),
        "noise-young": (4 * pull, 4 * mu / 9 * rn + 12 * k * G**2 / mu + 36 * k * h2 / mu),
        "absorb": ((4 * mu / 9 + c(om)) * rn, mu / 2 * rn),
        "theorem2-recursion": (rn, rate(om) * r + a * B2 / (1 - a * zeta(om))),
        "theorem2-sum": (B2 / (mu / 2 - c(om) - 2 * zeta(om)), sharp2),
        "theorem2-floor": (sharp2, paper2()),
        "theorem2-rate": (a * mu / 6, 1 - rate(om)),
        "proxy-gradient": (form(e, Id, f),) * 2,
        "theorem2": (rn, rate(nu) * r + paper2()),
        "theorem2-sharp": (rn, rate(om) * r + sharp2),
        "cta-projection": (rn, form((W - a * H) @ e - a * g, Id, f)),
        "cta-mean": (2 * form(J @ e, Id - a * H, J @ f), x + xn - a * curved),
        "cta-mixing": (2 * form(C @ e, W, C @ f), rho * (y + yn)),
        "cta-hessians": (-2 * form(e, H - J @ H @ J, f), curved / 7 + 8 * (L + eta) * (y + yn)),
        "cta-curvature": (3 * mu / 7 * (x + xn), 6 / 7 * curved + z0 * (x + xn) + 96 / 7 * tg * b**2),
        "cta-noise-holder": (-form(g, J, f), G * Rf),
        "cta-noise-cone": (G * Rf, G * (2 * psi * xn**0.5 + 2 * b)),
        "cta-noise-young": (4 * psi * G * xn**0.5, 3 * mu / 7 * xn + 28 / 3 * k * G**2 / mu),
        "cta-noise-spread": (-2 * a * form(g, C, f), (1 - rho) / 2 * yn + 2 * a**2 * V / (1 - rho)),
        "cta-absorb": (
            (rho + 8 * a * (L + eta)) * (y + yn) + (1 - rho) / 2 * yn,
            (1 - 3 * a * mu / 7 + a * z0) * y + (1 + a * z0) * yn,
        ),
        "theorem3-recursion": (rn, rate0 * r + a * B3 / (1 - a * z0)),
        "theorem3-sum": (B3 / (3 * mu / 7 - 2 * z0), sharp3),
        "theorem3-floor": (sharp3, paper3),
        "theorem3-first-step": (rn, rate3 * r + sharp3),
        "lemma7-cross": lemma7(g2),
        "lemma7-spread": (form(C @ e, D, C @ f), eta / 2 * (y + yn)),
        "theorem3": (rn, rate3 * r + paper3),
        "theorem3-sharp": (rn, rate0 * r + sharp3),
        "theorem2-net-units": (rn, rate(nu) * r + paper2(192 * k * h2 / mu)),
        "theorem2-net-dual-norm": (rn, rate(nu) * r + paper2(192 * k * form(A @ g) / mu**2)),
        "theorem2-start": (rn, rate(nu) * r + paper2()),
        "theorem2-rho-step": (a * mu / 6, 1 - rate(nu)),
        "theorem3-zeta": (rn, rate3 * r + main3 * (1 + a * z / (1 - z)) + misfit3),
        "lemma2-penalty": lemma2(Id - W),
        "lemma3-last-line": lemma3(0.5),
        "lemma7-gamma": lemma7(g1),
        "corollary1-psi": (R(f), 2 * scale * 2**0.25 * lengths + 2 * b),
    }


@pytest.mark.parametrize("name", [*(name for name in LEMMAS if not LEMMAS[name].derive), *PRINTED])
def test_both_sides(name):
    instance, expected = example()
    for side, value in zip((LEMMAS | PRINTED)[name].sides(instance), expected[name], strict=True):
        assert np.allclose(side.ravel(), value, rtol=1e-10, atol=0)
