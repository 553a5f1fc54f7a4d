"""The problem and its constants as a result holds them, and how a report says what was read and done to it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import ConfigDict

from reports.document import Table, Verbatim, data_frame
from reports.markup import counted, quoted, some, text
from reports.records.base import Basis, InputFile, Model, Number

OWN_SYMBOL = "a symbol of the theorem's own"


class Centralized(Model):
    """The centralized solution."""

    loss: float
    duality_gap: Number
    """Null where no dual is known, as for a user's own penalty."""
    nonzeros: int


class SiteFeature(Model):
    """A feature in a site's complete training rows, in the file's units, and the number of rows that lacked it."""

    feature: str
    site: str
    mean: float
    spread: float
    gaps: int


class ProblemRecord(Model):
    """The sizes, and how the problem was built. Any other key of a problem's `origin` is kept too."""

    model_config = ConfigDict(extra="allow")

    agents: int
    dim: int
    rows: int
    shards: list[int]
    regularizer: str
    shape: tuple[int, int] | None = None
    """The rows and columns of a matrix that was read as entries, or is not square."""
    loss: str = "Squared"
    """The name of its class."""
    form: Literal["constrained", "penalized"] = "constrained"
    own_penalty: str | None = None
    """The class of a user's penalty, which stands in place of the norm."""
    radius: float
    """In the penalized form no radius is applied, and this is the norm of θ*."""
    penalty: float | None = None
    """The λ of the lasso with the same solution. Where θ* is known, none is fitted, so only a given λ is stated."""
    radius_from: Literal["radius", "penalty", "default"] | None = None
    """Which of the two was given."""
    rounds: int
    gossip: Literal["plain", "chebyshev"] = "plain"
    weights_changed_by: float = 0.0
    """The most by which a given weight was changed, to make the weights doubly stochastic."""
    W: list[list[float]] | list[list[list[float]]] | None = None
    """The weights of one round, or of one period, where they were changed."""
    base_rho: float
    covariance: str
    reference: Literal["theta_hat", "theta_star"]
    centralized: Centralized | None
    fingerprint: dict[str, list[float]] | None = None
    notes: list[str]
    routine_notes: list[int] = []
    """The places of the notes that a command's answer leaves to --verbose."""

    model: str | None = None
    q: float = 0.0
    lq_radius: float | None = None
    noise: float | None = None
    seed: int | None = None
    instance_file: InputFile | None = None
    covariance_file: InputFile | None = None

    data_file: InputFile | None = None
    data_files: list[InputFile] | None = None
    """In place of `data_file`, where each site has its own."""
    transposed: bool = False
    sheet: str | None = None
    response: str | None = None
    features: str | None = None
    entries: tuple[str, str] | None = None
    """The columns with the labels of a matrix to complete."""
    categorical: dict[str, list[str]] = {}
    """The levels of each such column. The first is the reference."""
    dropped_rows: int = 0
    dropped: dict[str, int] = {}
    """The incomplete rows that were left out, by agent."""
    agent_column: str | None = None
    holders: list[str] | None = None
    """The names of the sites, where the data says which has each row."""
    site_features: list[SiteFeature] = []
    standardized: bool = False
    test_rows: int = 0

    graph: str | None = None
    graph_file: InputFile | None = None
    weights: str | None = None
    nodes: list[str] | None = None
    edges: int | None = None
    directed: bool = False
    link_loss: float | None = None
    period: int | None = None

    @property
    def file_names(self) -> list[str]:
        """Those of the data files, or of the instance."""
        return [file.name for file in (*(self.data_files or ()), self.data_file, self.instance_file) if file]

    @property
    def data_source(self) -> str | None:
        """What a user's data came from, in words. None for a synthetic problem, an instance or bare arrays."""
        if self.data_files or self.data_file:
            names = self.file_names
            return ", ".join(names if len(names) <= 6 else [*names[:5], f"and {len(names) - 5} more files"])
        if self.response is None:
            return None
        return "a DataFrame for each site" if self.holders and not self.agent_column else "a DataFrame"


class Form(Model):
    """One side of Assumption 3, or of Assumption 4 for one agent."""

    side: Literal["lower", "upper"]
    gamma: float
    agent: int | None


class TauWitness(Form):
    """The non-zero entries of a vector that shows τ to be at least its lower end."""

    index: list[int]
    entries: list[float]


class TauCertificate(Form):
    """What proves τ to be at most `bound` on one form."""

    method: Literal["spectral", "clipped", "split"]
    bound: float
    threshold: float = 0.0
    unit: float = 0.0
    split: str = ""
    margin: str = ""


class ConstantRecord(Model):
    """A constant and the reason to believe it. In a bracket, `upper` is null where no certificate is known."""

    value: Number
    basis: Basis
    lower: Number = None
    upper: Number = None
    meaning: str
    witness: TauWitness | None = None
    certificates: list[TauCertificate] | None = None


_LOSSES = {"Squared": "least-squares", "Logistic": "logistic"}
_NORMS = {"l1": "ℓ1 norm (the sum of absolute values)", "nuclear": "nuclear norm (the sum of singular values)"}


def problem_sentence(problem: ProblemRecord) -> str:
    """What is fitted to which data, and how the data is spread."""
    features, unit = counted(problem.dim, "feature"), "rows"
    if problem.shape:
        features = f"{problem.shape[0]} × {problem.shape[1]} coefficients in a matrix"
    if problem.data_source:
        source = some(problem.file_names) or problem.data_source
        subject = f"regression of {quoted(problem.response)} on {features}, from {source}"
        if problem.entries:
            subject, unit = f"completion of {_matrix(problem)}, from {source}", "observed entries"
    elif problem.model:
        subject = f"regression on data simulated from the {problem.model} model, with {features}"
    else:
        source = quoted(problem.instance_file.name) if problem.instance_file else "the given arrays"
        subject = f"regression on {source}, with {features}"
    sites = f"{counted(problem.agents, 'site')}, or agent{'s' * (problem.agents > 1)}"
    norm = _NORMS.get(problem.regularizer, f"{problem.regularizer} norm")
    held = f"the coefficients' {norm} is held to a radius of {text(problem.radius)}"
    held += f", as in a lasso with penalty {text(problem.penalty)}" if problem.penalty else ""
    if problem.own_penalty:
        held = f"the coefficients have the penalty {quoted(problem.own_penalty)}"
    elif problem.form == "penalized":
        held = f"the coefficients' {norm} has a penalty of {text(problem.penalty)}"
    kind = _LOSSES.get(problem.loss, f"{quoted(problem.loss)}-loss")
    return f"A {kind} {subject}. Its {problem.rows} {unit} lie at {sites}, and {held}."


def _matrix(problem: ProblemRecord) -> str:
    sizes, labels = " × ".join(map(str, problem.shape or ())), " × ".join(map(quoted, problem.entries or ()))
    return f"the {sizes} matrix ({labels}) with the values {quoted(problem.response)}"


def problem_notes(problem: ProblemRecord, graph: bool = True) -> list[str]:
    """Sentences on the source, the shards, the network and the point that errors are measured from.

    Without `graph`, the caller has said what the network is.
    """
    network = [network_phrase(problem)] * graph + [f"{problem.weights} weights"] * bool(problem.weights)
    mixing = f"ρ = {text(problem.base_rho)} per round"
    if problem.link_loss:
        mixing += " before any link fails"
    elif problem.period:
        mixing = f"ρ is at most {text(problem.base_rho)} per round"
    polynomial = ", by Chebyshev gossip" * (problem.gossip == "chebyshev")
    notes = [
        _data_note(problem),
        f"Network: {'; '.join([*network, mixing])}; rounds per mixing step: {problem.rounds}{polynomial}.",
        f"Σ is {problem.covariance}.",
    ]
    if solution := problem.centralized:
        gap = "" if solution.duality_gap is None else f", duality gap {solution.duality_gap:.1e}"
        notes[-1] += (
            " The true parameter is unknown, so θ* stands for the centralized solution, and errors and bounds are "
            f"distances to it (loss {solution.loss:.10g}{gap})."
        )
    notes += weights_notes(problem)
    # Notes on a user's data quote its names as they are.
    return notes + [Verbatim(note) if problem.data_source and note.isascii() else note for note in problem.notes]


def weights_notes(problem: ProblemRecord) -> list[str]:
    """That the weights are not quite the given ones, if so."""
    if not (change := problem.weights_changed_by):
        return []
    return [f"{changed_weights(change)} Every bound and run is about the changed ones, which are stored as problem.W."]


def changed_weights(change: float) -> str:
    """What every command says of them."""
    return f"The given weights were changed by up to {change:.2g} to make them doubly stochastic."


def _data_note(problem: ProblemRecord) -> str:
    dealt = ""
    if problem.data_source:
        treated = "features standardized, response centred" if problem.standardized else "not standardized"
        if problem.entries:
            treated = "column means taken off" if problem.standardized else "not centred"
        held_out = f", {problem.test_rows} more rows held out" if problem.test_rows else ""
        sheet = (f", sheet {problem.sheet}" if problem.sheet else "") + ", transposed" * problem.transposed
        features = f" on {problem.features}" if problem.features and not problem.entries else ""
        source = f"{problem.data_source}{sheet}, response {problem.response}{features}; {treated}{held_out}"
        dealt = ", as each site holds them" if problem.holders else ", in the file's order"
        dealt = f", by the column {problem.agent_column}" if problem.agent_column else dealt
    elif problem.model:
        source = f"{problem.model} model, noise {text(problem.noise)}, seed {problem.seed}"
    else:
        source = f"{problem.instance_file.name if problem.instance_file else 'arrays'}, used as given"
    sizes = " to ".join(map(str, sorted({min(problem.shards), max(problem.shards)})))
    penalty = "" if problem.penalty is None else f", penalty {problem.penalty:.9g}"
    penalty += " (glmnet's lambda)" * bool(penalty and problem.standardized and problem.regularizer == "l1")
    held = f"{problem.regularizer} radius {text(problem.radius)}"
    if problem.form == "penalized":
        held = f"penalized form, {problem.own_penalty or f'{problem.regularizer} norm'}"
    size = f"observed entries of {_matrix(problem)}" if problem.entries else f"rows × {problem.dim} features"
    return Verbatim(
        f"Data: {source}. {problem.rows} {size}; {problem.agents} agents with "
        f"{sizes} rows each{dealt}; {held}{penalty}."
    )


def network_phrase(problem: ProblemRecord) -> str:
    """The graph with its counts and first names, so that a misread file is seen."""
    graph = quoted(problem.graph) if problem.graph_file else problem.graph or "the given weights"
    numbered = problem.nodes in (None, list(map(str, range(problem.agents))))
    names = problem.holders if numbered and problem.holders and not problem.graph_file else problem.nodes
    phrase = f"{graph}, with {counted(problem.agents, 'node')}" + (f" ({some(names)})" if names else "")
    if problem.edges is not None:
        phrase += f" and {counted(problem.edges, 'one-way edge' if problem.directed else 'edge')}"
    if problem.period:
        phrase += f", over {problem.period} sets of weights that are used in turn"
    if problem.link_loss:
        phrase += f", where each link fails in each round with probability {text(problem.link_loss)}"
    return phrase


def sites_table(features: Sequence[SiteFeature]) -> list[Table]:
    """Where the sites' rows differ. Data that names no sites has none."""
    if not features:
        return []
    frame = data_frame([each.model_dump() for each in features])
    caption = "The mean and standard deviation in a site's complete training rows, and the rows that lacked a value."
    return [Table("site-features", "Features at each site", frame, False, caption, ("feature", "site"))]


def agents_table(problem: ProblemRecord) -> Table:
    """Which node is which agent, and how many rows it holds."""
    agents = range(problem.agents)
    frame = data_frame({"agent": agents, "node": problem.nodes or agents, "rows": problem.shards})
    if problem.holders:
        frame.insert(2, "value in the data", problem.holders)
    return Table("agents", "Agents", frame, on_terminal=False, names=("node", "value in the data"))


def target(problem: ProblemRecord) -> str:
    """What errors are measured from."""
    return "the centralized solution" if problem.centralized else "the true coefficients"


def error_label(problem: ProblemRecord) -> str:
    """The axis label of the squared error."""
    return f"mean squared distance from\n{target(problem)}"
