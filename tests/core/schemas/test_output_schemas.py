from pydantic import BaseModel, Field

from jalon.core.schemas.output_schemas import simplified, type_of


class Node(BaseModel):
    title: str = Field(pattern=r"\d+", max_length=100_000)
    children: list["Node"] = []
    size: int | None = None


def test_references_are_inlined_and_bounds_dropped():
    assert simplified(Node.model_json_schema()) == {
        "type": "object",
        "properties": {
            "title": {"type": "string"},
            "children": {"type": "array", "items": {}},
            "size": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        },
        "required": ["title"],
    }


def test_what_cannot_be_sent_is_left_open():
    schema = {"properties": {"$ref": {"type": "string"}, "a": {"$ref": "#/nowhere"}, "b": True}, "required": ["$ref"]}
    assert simplified(schema) == {"type": "object", "properties": {"a": {}, "b": {}}, "required": []}


def test_a_shape_reads_as_a_type():
    assert type_of(simplified(Node.model_json_schema())) == "{title: string, children?: [any], size?: integer | null}"
