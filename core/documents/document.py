"""A document's data with its lines and spellings, and how it becomes a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..base.data import Json
from ..base.errors import Invalid, Problem, did_you_mean
from ..base.paths import Path, described, dotted, has, listed, shortened, value_at
from .nodes import ODD_SPACE

Model = TypeVar("Model", bound=BaseModel)
T = TypeVar("T")

_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "model_attributes_type": "a mapping",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
}
_MENDING_ROUNDS = 4


@dataclass(frozen=True)
class Document:
    """`Document(data)` serves for data that was never text."""

    data: Json
    file: str | None = None
    lines: Mapping[Path, int] = field(default_factory=dict[Path, int])
    spellings: Mapping[Path, str] = field(default_factory=dict[Path, str])
    """Each unquoted scalar, as it was typed."""
    files: Mapping[str, str | None] = field(default_factory=dict[str, str | None])
    """For each top-level key that was read from a file of its own."""
    odd_spaces: frozenset[int] = frozenset()
    """The lines that have a no-break space where YAML wants a space."""

    def line(self, *path: str | int) -> int | None:
        """The line of a path or, if the document lacks it, of the nearest thing around it."""
        return next((self.lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self.lines), None)

    def spelling(self, *path: str | int) -> str | None:
        return self.spellings.get(path)

    def problem(self, path: Path, message: str, step: str | None = None) -> Problem:
        file, line = self.files.get(str(path[0]), self.file) if path else self.file, self.line(*path)
        return Problem(message=message, step=step, file=file, line=line)

    def without(self, path: Path) -> "Document":
        data = deepcopy(self.data)
        del value_at(data, path[:-1])[path[-1]]
        return replace(self, data=data)

    def moved(self, old: Path, new: Path) -> "Document":
        """With an entry under other keys, and still on its own lines. It stays if its new place is taken."""
        parent = data = deepcopy(self.data)
        for key in new[:-1]:
            if parent.get(key) is None:
                parent[key] = {}
            if (parent := parent[key]).__class__ is not dict:
                return self
        if new[-1] in parent:
            return self
        parent[new[-1]] = value_at(data, old[:-1]).pop(old[-1])

        def rekeyed(places: Mapping[Path, T]) -> dict[Path, T]:
            return {(*new, *at[len(old) :]) if at[: len(old)] == old else at: each for at, each in places.items()}

        return replace(self, data=data, lines=rekeyed(self.lines), spellings=rekeyed(self.spellings))

    def build(self, model: type[Model], step_at: Callable[[Path], str | None] = lambda _: None) -> Model:
        """The model, or `Invalid` with every problem.

        Where the model wants text, a number or a boolean is the text that was typed. Where it wants a list, a lone
        value is a list of one. A key with nothing after it is a key left out.
        """
        data, errors = self.data, list[ErrorDetails]()
        for attempt in range(_MENDING_ROUNDS):
            try:
                return model.model_validate(data)
            except ValidationError as error:
                errors = error.errors(include_url=False)
            data = deepcopy(data)
            if attempt == _MENDING_ROUNDS - 1 or not self._mend(data, errors):
                break
        problems = [self.problem(path, message, step_at(path)) for path, message in _faults(model, data, errors)]
        problems += [Problem(message=ODD_SPACE, file=self.file, line=line) for line in sorted(self.odd_spaces)[:5]]
        raise Invalid(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))

    def _mend(self, data: Json, errors: Sequence[ErrorDetails]) -> bool:
        mended = False
        for path, kinds in _by_path(data, errors).items():
            if not path or type(value := value_at(data, path)) in (dict, list, tuple) or "missing" in kinds:
                continue
            parent, key = value_at(data, path[:-1]), path[-1]
            if "extra_forbidden" in kinds and path != ("$schema",):
                continue
            if path == ("$schema",) or (value is None and isinstance(key, str)):
                del parent[key]
            elif "string_type" in kinds and isinstance(value, int | float):
                # A lone value that has just become a list of one was typed at the list's own path.
                parent[key] = self.spelling(*path) or self.spelling(*path[:-1]) or described(value)
            elif kinds.keys() & {"list_type", "tuple_type"} and value is not None:
                parent[key] = [value]
            else:
                continue
            mended = True
        return mended


def _by_path(data: Json, errors: Sequence[ErrorDetails]) -> dict[Path, dict[str, ErrorDetails]]:
    """pydantic's locations also name the members of unions, which are no part of the data."""
    found: dict[Path, dict[str, ErrorDetails]] = {}
    for error in errors:
        value, path = data, list[str | int]()
        for key in error["loc"]:
            if has(value, key):
                value = value[key]
                path.append(key)
        kinds = found.setdefault(tuple(path), {})
        kinds[error["type"] if error["type"] not in kinds else f"{error['type']} {len(kinds)}"] = error
    return found


def _faults(model: type[BaseModel], data: Json, errors: Sequence[ErrorDetails]) -> Iterator[tuple[Path, str]]:
    found = _by_path(data, errors)
    entered = {path[:end] for path in found for end in range(len(path))}
    for path, kinds in found.items():
        name = dotted(path) or "the document"
        # One member of a union may get further than the others, whose complaints are then noise.
        if kinds.keys() <= _EXPECTED.keys() and path not in entered:
            expected = " or ".join(dict.fromkeys(_EXPECTED[kind] for kind in kinds))
            yield path, f"{name} must be {expected}, not {described(value_at(data, path))}"
        for error in kinds.values():
            if error["type"] == "extra_forbidden":
                key, keys = str(error["loc"][-1]), _keys_at(model, path[:-1])
                yield (
                    path,
                    f'unknown key "{shortened(key)}"'
                    + (did_you_mean(key.lower(), keys) or f" (known: {listed(keys)})"),
                )
            elif error["type"] == "missing":
                yield path, f'{name} lacks "{error["loc"][-1]}"'
            elif error["type"] not in _EXPECTED:
                yield path, _reworded(name, error)


def _reworded(name: str, error: ErrorDetails) -> str:
    message = error["msg"].removeprefix("Value error, ")
    if message.startswith("Input should "):
        return f"{name} must {message.removeprefix('Input should ')}, not {described(error['input'])}"
    return f"{name}: {message}"


def _keys_at(model: type[BaseModel], path: Path) -> list[str]:
    models = [model]
    for key in path:
        fields = [info for known in models for name, info in known.model_fields.items() if key in (name, info.alias)]
        models = [inner for info in fields for inner in _models_in(info.annotation)] or models
    return [info.alias or name for known in models for name, info in known.model_fields.items() if info.repr]


def _models_in(annotation: object) -> list[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
