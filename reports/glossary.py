"""Every symbol and term of art that a report may use. A meaning is in words, so that it needs no other entry."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """`spellings` are the ways in which it is written, the usual one first."""

    spellings: tuple[str, ...]
    meaning: str
    key: str = ""
    """Its name among a result's constants."""
    exactly: str = ""
    """Its definition in other symbols, which only pages give."""
    kinds: tuple[str, ...] = ()
    """The reports in which it has this meaning, if not all. It then replaces the general entry."""


def _entry(spellings: str, meaning: str, key: str = "", exactly: str = "", kinds: str = "") -> Entry:
    return Entry(tuple(spellings.split()), meaning, key, exactly, tuple(kinds.split()))


_PROBLEM = (
    _entry("θ*", "the target coefficients: the true ones or, if unknown, the centralized solution", "theta_star"),
    _entry("θ̂", "the centralized solution, fitted to all rows at once", "theta_hat"),
    _entry("θᵢ⁰ θ⁰", "an agent's coefficients at the start", "theta0"),
    _entry("θ θᵢ θᵢᵗ θ' θ¹ Θ Θᵗ", "the agents' coefficients; a prime marks the next iteration", "theta1"),
    _entry("θ^∞ θᵢ^∞ Θ^∞", "the limit of the agents' coefficients"),
    _entry(
        "r_t rₜ₊₁ r₀ r₁", "the agents' root mean square distance from the target, at a given iteration or at the start"
    ),
    _entry("t ᵗ", "the iteration"),
    _entry("α", "the step size", "step"),
    _entry("m", "the number of agents", "agents"),
    _entry("N", "the number of rows in all"),
    _entry("n", "the number of rows of one agent"),
    _entry("d", "the number of features"),
    _entry("p", "the side of the matrix of coefficients"),
    _entry("a/p", "the largest entry that the box allows: the spikiness over the matrix's side"),
    _entry("s", "the number of true coefficients that are not zero"),
    _entry("r", "the rank of the true matrix"),
    _entry("X", "the features, with a row for each sample"),
    _entry("y", "the responses, one for each sample"),
    _entry("σ", "the standard deviation of the noise"),
    _entry("R", "the constraint's norm, ℓ1 or nuclear"),
    _entry("R*", "the dual norm: the largest absolute entry, or the largest singular value"),
    _entry("R_q", "the sum of the true coefficients' sizes, each raised to the exponent of weak sparsity", "lq_radius"),
    _entry("Ψ² Ψ", "how many of the target's largest entries, or singular values, count as its support", "psi2"),
    _entry("b", "the norm of the rest of the target", "misfit"),
    _entry("I", "the identity matrix"),
)

_CURVATURE = (
    _entry("Σ", "the features' covariance matrix", "Sigma"),
    _entry("Σ'", "the covariance that deviations are measured against", "Sigma_prime", "Σ' = Σ in every verdict"),
    _entry("Ĥ Ĥᵢ H", "the sample covariance, and so the loss's Hessian, of all rows or of one agent's"),
    _entry("λ_min", "the least eigenvalue of a matrix"),
    _entry("λ_max", "the largest eigenvalue of a matrix"),
    _entry("μ", "the covariance's least eigenvalue", "mu"),
    _entry("L", "the covariance's largest eigenvalue", "L"),
    _entry("σ₁", "the largest eigenvalue of the covariance that deviations are measured against", "sigma1"),
    _entry("κ", "the covariance's condition number", "kappa"),
    _entry("η_Σ", "the largest variance of a feature"),
    _entry("η", "how far an agent's sample covariance is from the covariance, at most", "eta", "η = max ‖Σ − Ĥᵢ‖₂"),
    _entry(
        "γ_g1",
        "the share by which the pooled curvature may fall short",
        "gamma_g1",
        "vᵀ(Σ − Ĥ)v ≤ γ_g1 vᵀΣ'v + τ_g R(v)² for every v",
    ),
    _entry(
        "γ_g2",
        "the share by which the pooled curvature may overshoot",
        "gamma_g2",
        "vᵀ(Ĥ − Σ)v ≤ γ_g2 vᵀΣ'v + τ_g R(v)² for every v",
    ),
    _entry(
        "γ_ℓ",
        "the share by which one agent's curvature may be off",
        "gamma_l",
        "|vᵀ(Σ − Ĥᵢ)v| ≤ γ_ℓ vᵀΣ'v + τ_ℓ R(v)² for every v",
    ),
    _entry("γ_ℓ1", "the share by which one agent's curvature may fall short", "gamma_l1"),
    _entry("γ_ℓ2", "the share by which one agent's curvature may overshoot", "gamma_l2"),
    _entry("γ γ_g", "a share by which the sample's curvature may fall short or overshoot"),
    _entry("τ_g", "the tolerance of restricted strong convexity and smoothness, for all rows together", "tau_g"),
    _entry("τ_ℓ", "the tolerance of restricted strong convexity and smoothness, for one agent's rows", "tau_l"),
    _entry("τ", "a tolerance of restricted strong convexity and smoothness"),
    _entry("ζ ζ₀", "what the tolerances take off the restricted strong convexity; it falls with more rows", "zeta"),
    _entry("c", "what the agents' differing data take off the restricted strong convexity, as mixing is imperfect"),
    _entry("v u x", "any vector"),
)

_NETWORK = (
    _entry("W wᵢⱼ", "the matrix of weights with which one mixing step averages the agents' vectors", "W"),
    _entry("J", "the weights of perfect averaging, all equal"),
    _entry("K", "the number of gossip rounds in a mixing step"),
    _entry(
        "ρ", "the share of the agents' disagreement that a mixing step, or one round, can leave", "rho", "ρ = ‖W − J‖₂"
    ),
    _entry("ω", "the imperfection of mixing at the worst agent", "omega", "ω is the largest absolute row sum of W − J"),
    _entry("ν", "the imperfection of mixing, times the number of agents to the power 1.5"),
)

_NOISE = (
    _entry("g gᵢ gⱼ", "an agent's gradient at the target, which is its noise"),
    _entry("G", "the pooled noise: the dual norm of the agents' mean gradient at the target", "dual_gradient"),
    _entry("h", "the noise that mixing leaves at an agent", "", "h is R* of the agent's row of (W − J)g"),
    _entry("V", "the agents' mean squared gradient at the target", "gradient_energy"),
)

_BOUNDS = (
    _entry("λ", "the paper's name for a rate; in “penalty λ”, the lasso's weight on the norm, as in glmnet"),
    _entry("λ₀", "the part of a rate that needs no tolerance", "rate0"),
    _entry("δ", "a second free weight in Young's inequality"),
    _entry(
        "κ", "a free weight that trades the rate for the network's part of the floor", kinds="theorem falsify lemmas"
    ),
    _entry("χ", "1 if the pooled noise is bounded by the duality gap, and 0 if by its dual norm", "by_gap"),
    _entry("Γ", "the duality gap at the target, which is 0 at the centralized solution"),
    _entry("Ṽ", "the mean square of what is left of the agents' gradients at the target, apart from their mean"),
    _entry("μ_g", "the constant of restricted strong convexity, for all rows together", "mu_g"),
    _entry("L_g", "the constant of restricted smoothness, for all rows together"),
    _entry("L_ℓ", "the constant of restricted smoothness, for one agent's rows", "L_l"),
    _entry("w₊ w₋", "the largest and the least eigenvalue of the mixing matrix, apart from that of the mean"),
    _entry("n₀ n₁ n₂", "the noise, in the three ways in which it enters the floor"),
    _entry("Δ²", "the paper's name for a floor"),
    _entry("Δ²_stat", "the statistical part of the floor, which pooling all rows would leave too"),
    _entry("Δ²_net", "the part of the floor that is due to the network"),
    _entry("q", "the factor by which an iteration shrinks a distance, so that its square is a rate"),
    _entry("q", "the exponent of weak sparsity, 0 for exact zeros", kinds="corollaries concentration sweep"),
    _entry("q_t", "the factor by which one iteration shrinks a distance, with the links that it drew"),
    _entry("q₊", "the factor by which an iteration shrinks a distance once the run has settled"),
    _entry("β β_t", "the size of the noise that points into the constraint", "beta"),
    _entry("M", "the matrix that one iteration applies to the errors, before it projects"),
    _entry("μ₋", "a certified bound on how negative the eigenvalues of one iteration's matrix are", "mu_minus"),
    _entry("D_t", "a certified bound on the distance of all agents together from their limit"),
)

_PROOFS = (
    _entry("e", "an agent's error: its coefficients less the target"),
    _entry("e₁ e₂", "the first and the second unit vector"),
    _entry("ē", "the mean of the agents' errors"),
    _entry("p'", "the agents' deviations from their mean, at the next iteration"),
    _entry("ε", "a free positive weight in Young's inequality"),
    _entry("C", "a constant that the paper leaves open"),
    _entry("Σⱼ", "a sum over the agents"),
)

SYMBOLS = (*_PROBLEM, *_CURVATURE, *_NETWORK, *_NOISE, *_BOUNDS, *_PROOFS)

TERMS = (
    _entry("floor floors", "the level at which the squared error ends, or below which a bound promises nothing"),
    _entry("rate rates", "the factor by which the squared error shrinks in each iteration, until it nears its end"),
    _entry("envelope envelopes", "the curve that a bound says the squared error stays under"),
    _entry("verified", "every premise is proved for this problem, and the run obeys the bound at every iteration"),
    _entry("consistent", "the run obeys an estimate of the bound, but some premise is neither proved nor refuted"),
    _entry("not-applicable", "the bound promises nothing here, which is no evidence against the method"),
    _entry("skipped", "the bound might apply, but was not tried within its budget"),
    _entry("violated", "every premise is proved and the run breaks the bound, so the theorem or the code is wrong"),
    _entry("certified", "proved by a computation that errs on the safe side"),
    _entry("centralized", "fitted to all rows at once, as if they were in one place"),
    _entry("witness", "an example that shows a constant to be at least some value"),
)
"""Words, which only pages explain."""
