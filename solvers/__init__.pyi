from .errors import InputError as InputError
from .methods import Method as Method, with_momentum as with_momentum
from .problem import (
    BoxedNuclearBall as BoxedNuclearBall,
    L1Ball as L1Ball,
    Network as Network,
    NuclearBall as NuclearBall,
    Problem as Problem,
)
from .problem.losses import Logistic as Logistic, Loss as Loss, Squared as Squared
from .problem.regularizers import L1Penalty as L1Penalty, NuclearPenalty as NuclearPenalty, Penalty as Penalty
from .program import Operators as Operators
from .run import Trace as Trace, solve as solve

__version__: str
