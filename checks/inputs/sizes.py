"""The sizes of a model, with nothing drawn."""

from checks.inputs.problem_settings import ModelSettings
from checks.inputs.synthetic import spectrum
from solvers.problem.models import lq_radius


def model_sizes(settings: ModelSettings, agents: int) -> dict[str, float]:
    """What `bounds.forecast` needs of the model. No array of d entries is made unless Σ is a file."""
    mu, L, diagonal = spectrum(settings.covariance, settings.columns)
    return {
        "dim": max(settings.sides),
        "rows": settings.samples * agents,
        "agents": agents,
        "q": settings.q,
        "lq_radius": lq_radius(min(settings.sides), settings.kept, settings.q),
        "noise": settings.noise,
        "mu": mu,
        "L": L,
        "variance": L if settings.is_matrix else diagonal,
        **({"spikiness": settings.spikiness} if settings.spikiness else {}),
    }
