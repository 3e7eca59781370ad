"""A tool's parameters: reading its arguments from JSON, and spelling them as it receives them."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from inspect import Parameter
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import SchemaError

from ...core.base.data import Json, JsonObject, to_json
from ...core.schemas.canonical import normalised, same, with_defaults
from .aliases import aliases_of, respelt
from .functions import Function
from .hints import StableSchema


class TypedParameters:
    """A function's parameters, as its hints describe them."""

    def __init__(self, function: Function) -> None:
        if function.takes_any:
            raise function.mistake("**kwargs has no schema; name each parameter, or use Tool.from_schema")
        if next(iter(function.parameters), None) == "self":
            raise function.mistake("a method needs its object; write tool(instance.method), or use ctx.deps")
        # Fields go by alias, since a parameter may have a name that pydantic reserves, such as `schema` or `json`.
        self._parameters = {f"field_{index}": given for index, given in enumerate(function.parameters.values())}
        fields: dict[str, Any] = {
            field: (
                Annotated[function.hint(given.name), Field(alias=given.name)],
                ... if given.default is Parameter.empty else given.default,
            )
            for field, given in self._parameters.items()
        }
        try:
            self._model: type[BaseModel] = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
            self.schema: JsonObject = self._model.model_json_schema(schema_generator=StableSchema)
        except PydanticUserError as error:
            cause = error.message.splitlines()[0].partition(". Set ")[0]
            raise function.mistake(
                f"a parameter's type cannot come from JSON ({cause}); pass objects such as clients in ctx.deps"
            ) from error
        except SchemaError as error:
            advice = "for a look-around or a back-reference, write pattern=re.compile(…)"
            raise function.mistake(f"pydantic refuses a hint ({str(error).splitlines()[-1]}); {advice}") from error
        del self.schema["title"]
        # A `Field` that is a parameter's default may give it another name in the schema.
        self._names = {field: (aliases_of(self._model.model_fields[field]) or [field])[0] for field in fields}
        self.parameter_of = {self._names[field]: given.name for field, given in self._parameters.items()}
        self._spellings: dict[str, tuple[list[str], Any]] = {}
        self.annotations: dict[str, str] = {}
        for field, given in self._parameters.items():
            written = FieldInfo.from_annotation(hint := function.hint(given.name))
            others = [given.name, *aliases_of(written), *aliases_of(self._model.model_fields[field])]
            self._spellings[self._names[field]] = others, hint
            texts = [each for each in getattr(hint, "__metadata__", ()) if isinstance(each, str)]
            if texts and self._names[field] in self.schema["properties"]:
                self.annotations[self._names[field]] = " ".join(texts)
        self._fields = fields
        self._alone: dict[str, type[BaseModel]] = {}

    def read(self, text: str) -> dict[str, Any]:
        """The value of every parameter, from the arguments as JSON text."""
        model = self._model.model_validate_json(text)
        return {
            given.name: getattr(model, field)
            if field in model.model_fields_set or isinstance(given.default, FieldInfo)
            else given.default
            for field, given in self._parameters.items()
        }

    def respelt(self, args: JsonObject) -> JsonObject:
        return respelt(args, self._spellings)

    def read_some(self, args: JsonObject) -> dict[str, Any]:
        """The values of these arguments, whatever others are missing."""
        return {self.parameter_of[name]: self._value(name, given) for name, given in args.items()}

    def as_received(self, args: JsonObject, values: Mapping[str, Any]) -> JsonObject:
        """The arguments as their validators leave them, with the defaults. `read` gives the same values from these."""
        received = {
            name: self._as_received(name, given, values[self.parameter_of[name]]) for name, given in args.items()
        }
        return received | {name: default for name, default in self.defaults.items() if name not in args}

    @cached_property
    def defaults(self) -> JsonObject:
        """Those that JSON can spell, and that are the same at every call."""
        found: JsonObject = {}
        for field, given in self._parameters.items():
            name = self._names[field]
            with suppress(Exception):  # it has none, or one that its own type refuses
                default, again = (self._default(name, given) for _ in range(2))
                if self._value(name, spelt := self._spelt(name, default)) == default == again:
                    found[name] = spelt
        return found

    def _default(self, name: str, given: Parameter) -> Any:
        declared = isinstance(given.default, FieldInfo) or given.default is Parameter.empty
        return dict(self._model_of(name).model_validate({}))["value"] if declared else given.default

    def _as_received(self, name: str, given: Json, value: Any) -> Json:
        """What cannot be read back stays as it was given: a secret, say, or the work of a validator that adds one."""
        with suppress(Exception):
            if value == given:
                return given
            spelt = self._spelt(name, value)
            if same(*(normalised({name: each}, self.schema) for each in (spelt, given))):
                return given
            if self._value(name, spelt) == value == self._value(name, given):
                return spelt
        return with_defaults({name: given}, self.schema)[name]

    def _value(self, name: str, given: Json) -> Any:
        return dict(self._model_of(name).model_validate_json(to_json({name: given})))["value"]

    def _spelt(self, name: str, value: Any) -> Json:
        holder = self._model_of(name).model_construct(value=value)
        (spelt,) = json.loads(holder.model_dump_json(by_alias=True, round_trip=True, warnings="error")).values()
        return sorted(spelt, key=to_json) if isinstance(value, set | frozenset) else spelt

    def _model_of(self, name: str) -> type[BaseModel]:
        """Of that parameter alone."""
        if name not in self._alone:
            (field,) = (self._fields[field] for field, known_as in self._names.items() if known_as == name)
            self._alone[name] = create_model("Argument", value=field)
        return self._alone[name]


class SchemaParameters:
    """Parameters that only a JSON Schema describes. Their values are plain JSON."""

    def __init__(self, schema: JsonObject, read: Callable[[str], dict[str, Any]]) -> None:
        self.schema, self.read = schema, read
        self.defaults: JsonObject = with_defaults({}, schema)
        self.parameter_of: dict[str, str] = {}

    def respelt(self, args: JsonObject) -> JsonObject:
        return args

    def read_some(self, args: JsonObject) -> dict[str, Any]:
        return args

    def as_received(self, args: JsonObject, values: Mapping[str, Any]) -> JsonObject:
        return with_defaults(args, self.schema)
