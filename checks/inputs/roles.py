"""Which of a table's variables are the response, the features and the agent column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from checks.inputs.array_files import column_names
from checks.inputs.files import folded, some
from checks.inputs.footprint import require_problem
from checks.inputs.problem_settings import DataSettings
from checks.inputs.variables import DataTable, dense
from solvers import InputError


@dataclass(frozen=True, eq=False)
class Roles:
    """Names as `table` spells them. `categorical` is a part of `features`."""

    table: DataTable
    response: str
    features: list[str]
    categorical: set[str]
    holder: str | None

    @property
    def rows(self) -> int:
        """How many the table has."""
        return int(self.table.variables[self.response].shape[0])

    @property
    def width(self) -> int:
        """The features' columns, counted without listing them: a small sparse file may declare billions."""
        return sum(int((*self.table.variables[name].shape, 1)[1]) for name in self.features)

    @property
    def used(self) -> list[str]:
        """Every variable that a row needs a value in."""
        return list(dict.fromkeys([*self.features, self.response, *([self.holder] if self.holder else [])]))


def assign_roles(tables: Sequence[DataTable], settings: DataSettings) -> list[Roles]:
    """For each table. A column to ignore need not be in all of them."""
    for name in tables[0].listed(settings.ignore):
        next((table for table in tables if table.matches(name)), tables[0]).find(name)
    return [_roles(_with_response(table, settings.response), settings) for table in tables]


def _roles(table: DataTable, settings: DataSettings) -> Roles:
    variables = table.variables
    holder = table.find(settings.agent_column) if settings.agent_column else None
    ignored = {table.find(name) for name in table.listed(settings.ignore) if table.matches(name)}
    categorical = [name for name in table.find_all(settings.categorical) if name not in ignored]
    aside = {holder, *ignored}
    response = table.find(settings.response) if settings.response else _only_response(table, aside | {*categorical})
    if len(variables[response].shape) == 2:
        columns = some(table.feature_names(response))
        raise InputError(f"the response must be one column, but {response} has {columns}; give one as --response")
    if len(variables[response].shape) != 1 or response in aside:
        raise InputError(f"the response must be one column that has no other use; {table}")
    if response in categorical:
        raise InputError(f"the response {response} cannot be categorical: the loss is least squares, on numbers")
    rows = variables[response].shape[0]
    if settings.features:
        chosen = [name for name in table.find_all(settings.features) if name not in aside or name in categorical]
    else:
        chosen = list(dict.fromkeys([*_only_design(table, {response, *aside} - {*categorical}, rows), *categorical]))
    if response in chosen:
        raise InputError(f"{response} cannot be both the response and a feature")
    if not chosen:
        raise InputError(f"no feature is left beside the response; {table}")
    for name in filter(None, (*chosen, holder)):
        _require_rows(name, variables[name].shape, response, rows)
    return Roles(table, response, chosen, set(categorical) & set(chosen), holder)


def _with_response(table: DataTable, response: str | None) -> DataTable:
    """A matrix that has the response among its columns is taken apart."""
    if response and not table.matches(response):
        for name in _of_rank(table, 2, set()):
            if not (column_names(table.variables[name]) or folded(response).startswith(folded(f"{name}["))):
                continue
            require_problem(table.variables[name].shape[0], table.variables[name].shape[1], 1, "data")
            if folded(response) in map(folded, names := table.feature_names(name)):
                others = {key: values for key, values in table.variables.items() if key != name}
                return replace(table, variables=dict(zip(names, dense(table.variables[name]).T, strict=True)) | others)
    return table


def _of_rank(table: DataTable, rank: int, aside: set[str | None]) -> list[str]:
    return [name for name, item in table.variables.items() if len(item.shape) == rank and name not in aside]


def _only_response(table: DataTable, aside: set[str | None]) -> str:
    vectors, matrices = _of_rank(table, 1, aside), _of_rank(table, 2, aside)
    if _of_rank(table, 3, aside) and not vectors:
        raise InputError(f"{table}; arrays that are already split among agents go with --instance")
    vectors = next(
        filter(None, ([name for name in group if folded(name) == "y"] for group in (vectors, matrices))), vectors
    )
    if len(vectors) != 1 or not matrices:
        raise InputError(f"say which is the response with --response; {table}")
    return vectors[0]


def _only_design(table: DataTable, aside: set[str | None], rows: int) -> list[str]:
    matrices = _of_rank(table, 2, aside)
    matrices = [name for name in matrices if rows in table.variables[name].shape] or matrices
    if len(matrices) > 1:
        raise InputError(f"say which is the design with --features; {table}")
    return matrices or [name for name in _of_rank(table, 1, aside) if table.variables[name].shape == (rows,)]


def _require_rows(name: str, shape: tuple[int, ...], response: str, rows: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != rows or 0 in shape:
        hint = "; it looks transposed, which --transpose switches" if shape[1:] == (rows,) else ""
        raise InputError(f"{name} has shape {shape}, but {response} has {rows} rows{hint}")
