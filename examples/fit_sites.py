"""A logistic lasso across three clinics, none of which shares a row.

Problem: the chance of a relapse, from a dose, an age and eight markers of which one matters. The clinics differ in
their base rates, so each gets an intercept, and the dose is kept whatever the penalty.
Algorithm: proximal exact diffusion over a ring, with the penalty chosen by cross-validation.
Guarantee: the KKT conditions of the pooled problem hold to 10⁻⁶ of λ_max, which `verify_result` checks again.
"""

import numpy as np
import pandas as pd

import checks

rng = np.random.default_rng(0)
clinics = {}
for name, rows, base in ("north", 300, -1.0), ("east", 150, 0.0), ("south", 220, 0.5):
    frame = pd.DataFrame(rng.normal(size=(rows, 8)), columns=[f"marker{k}" for k in range(8)])
    frame = frame.assign(age=rng.normal(60, 10, rows), dose=rng.choice(["high", "low"], rows))
    log_odds = base + frame.marker0 + 0.05 * (frame.age - 60) + 0.7 * (frame.dose == "low")
    clinics[name] = frame.assign(relapse=np.where(rng.logistic(size=rows) < log_odds, "yes", "no"))

fit = checks.fit_model(
    data=clinics, response="relapse", family="binomial", categorical="dose", unpenalized="dose", site_intercepts=True
)
print(fit.tables()["coefficients"].to_string(index=False))
print(f"penalty {fit.penalty:.3g}, KKT residual {fit.kkt:.1e}, {fit.communication['rounds']} rounds")
print(fit.predict(clinics["east"].head(3), site="east"))
kept = [name for name, value in zip(fit.coefficients["names"], fit.coefficients["values"], strict=True) if value]
assert kept == ["marker0", "age", "dose=low"]
assert checks.verify_result(fit, data=clinics).holds
