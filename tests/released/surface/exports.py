"""What the packages export. An unexported class is known only by the way to it, as in `jalon.core.Report.steps`."""

import dataclasses
import inspect
import re
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Literal, Unpack, get_args, get_origin

from pydantic import BaseModel

PACKAGES = [f"jalon.{name}" for name in ("core", "workflows", "activities", "worker", "starter", "starter.testing")]
EXPORTS = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in map(import_module, PACKAGES)
    for name in package.__all__
}
_PATHS = {value: path for path, value in EXPORTS.items()}
_PLAIN = (str, int, float, bool, type(None))


def lines():
    for path, value in EXPORTS.items():
        yield from _class(path, value) if inspect.isclass(value) else _function(path, value)
    if find_spec("jalon.starter.health"):
        yield "python -m jalon.starter.health"
    script = entry_points(group="console_scripts")["jalon"]
    script.load()
    yield f"the jalon script is {script.value}"


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("jalon.")


def _class(path, kind):
    yield path
    for base in kind.__mro__[1:-1]:
        if base in _PATHS or base is BaseModel or base.__module__ == "builtins":
            yield f"{path} is a {_PATHS.get(base, base.__name__)}"
    if issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            if field.is_required():
                yield f"{path} requires {name}"
            yield f"{path} takes {name}"
            if isinstance(field.default, _PLAIN):
                yield f"{path} takes {name} = {field.default!r}"
    elif inspect.isfunction(kind.__init__):
        yield from _parameters(path, kind.__init__, bound=True)
    yield from _fields(path, kind, ())
    for base in filter(_is_ours, kind.__mro__):
        yield from (
            f"{path}.{name}" for name in re.findall(r"\bself\.([a-z]\w*)(?:: [^=\n]+)? = ", inspect.getsource(base))
        )
        for name in vars(base):
            if name == "__call__" or not name.startswith(("_", "model_")):
                member = inspect.getattr_static(kind, name)
                if inspect.isfunction(function := getattr(member, "__func__", member)):
                    yield from _function(f"{path}.{name}", function, bound=not isinstance(member, staticmethod))
                else:
                    yield f"{path}.{name}"


def _function(path, function, bound=False):
    yield path
    yield f"{path} is {'async' if inspect.iscoroutinefunction(function) else 'not awaited'}"
    yield from _parameters(path, function, bound)
    yield from _contents(f"{path}()", inspect.signature(function).return_annotation, ())


def _parameters(path, function, bound):
    for position, each in enumerate(list(inspect.signature(function).parameters.values())[bound:]):
        if get_origin(each.annotation) is Unpack:
            (options,) = get_args(each.annotation)
            yield from (f"{path} takes {name}" for name in options.__annotations__)
            yield from (f"{path} requires {name}" for name in options.__required_keys__)
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path} takes {'*' if each.kind is each.VAR_POSITIONAL else '**'}"
        else:
            if each.kind is not each.POSITIONAL_ONLY:
                yield f"{path} takes {each.name}"
            if each.kind is not each.KEYWORD_ONLY:
                yield f"{path} takes {each.name} at {position}"
            if each.default is each.empty:
                yield f"{path} requires {each.name}"
            elif type(each.default) in _PLAIN and each.kind is not each.POSITIONAL_ONLY:
                yield f"{path} takes {each.name} = {each.default!r}"


def _fields(path, kind, above):
    if issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
        fields |= dict.fromkeys(kind.model_computed_fields)
    else:
        own = any("__dataclass_fields__" in vars(base) for base in filter(_is_ours, kind.__mro__))
        fields = {each.name: each.type for each in dataclasses.fields(kind)} if own else {}
    for name, annotation in fields.items():
        if not name.startswith("_"):
            yield f"{path}.{name}"
            yield from _contents(f"{path}.{name}", annotation, (*above, kind))


def _contents(path, annotation, above):
    """The fields and the fixed values of what an annotation admits, through any list, mapping or union."""
    if get_origin(annotation) is Literal:
        yield from (f"{path} may be {value!r}" for value in get_args(annotation))
    elif _is_ours(annotation):
        if annotation not in _PATHS and annotation not in above:
            yield from _fields(path, annotation, above)
    else:
        for argument in get_args(annotation):
            yield from _contents(path, argument, above)
