from . import symbols as symbols
from .assessment import Assessment as Assessment
from .catalog import THEOREMS as THEOREMS, assess as assess, predict as predict
from .cone import ConeBound as ConeBound, LocalRate as LocalRate, cone_bound as cone_bound, local_rate as local_rate
from .forecasts import Forecast as Forecast, forecast as forecast
from .formula import Condition as Condition
from .lemmas import Lemma as Lemma
from .limit import LimitBound as LimitBound, limit_bound as limit_bound
from .prediction import Bound as Bound, Constant as Constant, Prediction as Prediction, Premise as Premise
from .theorem import Theorem as Theorem

__version__: str
