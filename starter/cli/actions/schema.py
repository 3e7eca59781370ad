"""JSON Schemas of the files that people write, for their editors."""

from pydantic import BaseModel
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ....core.base.data import JsonObject
from ....core.base.errors import JalonError, did_you_mean
from ....core.config.configuration import Configuration
from ....core.crews.crew import Crew
from ....core.plans.plan import Plan

FILES: dict[str, type[BaseModel]] = {"plan": Plan, "crew": Crew, "configuration": Configuration}


class _AsRead(GenerateJsonSchema):
    """Allows what Jalon's reader allows, so that an editor does not underline a file that works."""

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        return {"type": ["number", "string"], "examples": [90, "5 min", "2h", "3 days"]}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        many = super().tuple_schema(schema)
        return {"anyOf": [many, many["items"]]} if many.get("items") == {"type": "string"} else many

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> JsonSchemaValue:
        """A key in camelCase may be written in snake_case too."""
        described = super().model_fields_schema(schema)
        keys = described["properties"]
        keys |= {name: keys[to_camel(name)] for name in schema["fields"] if to_camel(name) in keys}
        return described

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_of(kind: str) -> JsonObject:
    if kind == "config":
        kind = "configuration"
    if kind not in FILES:
        raise JalonError(f'there is no schema "{kind}"{did_you_mean(kind, FILES)}: choose {" or ".join(FILES)}')
    schema = FILES[kind].model_json_schema(schema_generator=_AsRead)
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": _AsRead.schema_dialect, **schema}
