"""The symbols of the formulas. Each one's name is its key among the constants."""

import sympy

MEANINGS: dict[str, str] = {}
NOTATION: dict[str, str] = {}
LATEX: dict[str, str] = {}
"""By name, in the order in which factors are written."""


def _symbol(name: str, text: str, latex: str, meaning: str, signed: bool = False) -> sympy.Symbol:
    NOTATION[name], LATEX[name], MEANINGS[name] = text, latex, meaning
    return sympy.Symbol(name, real=True) if signed else sympy.Symbol(name, nonnegative=True)


alpha = _symbol("step", "α", r"\alpha", "step size")
m = _symbol("agents", "m", "m", "number of agents")
mu = _symbol("mu", "μ", r"\mu", "least eigenvalue of Σ")
L = _symbol("L", "L", "L", "largest eigenvalue of Σ")
sigma1 = _symbol("sigma1", "σ₁", r"\sigma_1", "largest eigenvalue of Σ'")
curvature = _symbol(
    "curvature", "λ_min(Σ − γ_g1 Σ')", r"\lambda_{\min}(\Sigma-\gamma_{g1}\Sigma')", "least eigenvalue of Σ − γ_g1 Σ'"
)
comparison = _symbol(
    "comparison", "λ_max(Σ⁻¹ Σ')", r"\lambda_{\max}(\Sigma^{-1}\Sigma')", "largest eigenvalue of Σ⁻¹Σ'"
)
rho = _symbol("rho", "ρ", r"\rho", "spectral norm of W − J")
omega = _symbol("omega", "ω", r"\omega", "largest absolute row sum of W − J")
w_min = _symbol("w_min", "λ_min(W)", r"\lambda_{\min}(W)", "least eigenvalue of W", signed=True)
psi2 = _symbol("psi2", "Ψ²", r"{\Psi^2}", "entries or singular values of θ* that are kept")
misfit = _symbol("misfit", "b", "b", "norm of the rest of θ*")
G = _symbol("dual_gradient", "G", "G", "dual norm of the mean gradient at θ*")
h_mean = _symbol("net_gradient", "mean(h)", r"\overline{h}", "mean dual norm of the rows of (W − J)g")
h_square = _symbol("net_gradient_squared", "mean(h²)", r"\overline{h^2}", "mean of its square")
V = _symbol("gradient_energy", "V", "V", "mean squared norm of the agents' gradients at θ*")
gamma_g1 = _symbol("gamma_g1", "γ_g1", r"\gamma_{g1}", "global lower deviation, relative to Σ'")
gamma_g2 = _symbol("gamma_g2", "γ_g2", r"\gamma_{g2}", "global upper deviation, relative to Σ'")
gamma_l = _symbol("gamma_l", "γ_ℓ", r"\gamma_\ell", "local deviation, relative to Σ'")
tau_g = _symbol("tau_g", "τ_g", r"\tau_g", "global deviation, relative to R²")
tau_l = _symbol("tau_l", "τ_ℓ", r"\tau_\ell", "local deviation, relative to R²")
eta = _symbol("eta", "η", r"\eta", "largest spectral norm of Σ − Ĥᵢ")
radius = _symbol("radius", "radius", r"\mathrm{radius}", "radius of the constraint")
reference_norm = _symbol("reference_norm", "R(θ*)", r"R(\theta^*)", "norm of θ*")
start_norm = _symbol("start_norm", "max R(θᵢ⁰)", r"\max_i R(\theta_i^0)", "largest norm of a starting point")

t = sympy.Symbol("t", nonnegative=True)
"""The iteration, in a theorem's `envelope`."""
r0 = sympy.Symbol("r0", real=True)
"""The theorem's measure at the start, in its `envelope`. For a distance that is its square."""
