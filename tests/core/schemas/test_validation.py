import urllib.request

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from jalon.core.schemas.output_schemas import DECIMAL_TEXT
from jalon.core.schemas.validation import MAX_FAULTS, conform, faults, missing_from, plainly_fits, schema_fault


class Line(BaseModel):
    sku: str
    count: int = 1


class Order(BaseModel):
    lines: list[Line]
    gift: Line | None = None
    notes: dict[str, str] = {}


ORDER = Order.model_json_schema()


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (7, "string", "7"),
        (True, "string", "true"),
        ("7", "integer", 7),
        (7.0, "integer", 7),
        ("1.10", "number", 1.1),
        ("false", "boolean", False),
        ("7.5", "integer", "7.5"),
        ("0.12345678901234567890123", "number", "0.12345678901234567890123"),
        ("nan", "number", "nan"),
        (True, "integer", True),
        (1, "boolean", 1),
        (None, "string", None),
        ("7", ["integer", "string"], "7"),
        ("[1, 2]", "array", [1, 2]),
        ('{"a": 1}', "object", {"a": 1}),
        ("[1, 2]", ["array", "string"], "[1, 2]"),
        ("[1, 2]", "object", "[1, 2]"),
        ("[NaN]", "array", "[NaN]"),
        ("{{s1}}", "object", "{{s1}}"),
    ],
)
def test_a_scalar_is_converted_only_when_nothing_is_lost(value, kind, expected):
    assert repr(conform(value, {"type": kind})) == repr(expected)


def test_conversion_reaches_through_refs_unions_items_and_properties():
    typed = {"lines": [{"sku": 7, "count": "2"}], "gift": {"sku": 1.1}, "notes": {"a": 1}, "other": 1}
    assert conform(typed, ORDER, {("gift", "sku"): "1.10"}) == {
        "lines": [{"sku": "7", "count": 2}],
        "gift": {"sku": "1.10"},
        "notes": {"a": "1"},
        "other": 1,
    }


def test_every_fault_is_named_by_its_path():
    assert set(faults({"lines": [{"count": "x"}], "gift": {"sku": []}}, ORDER)) == {
        '"lines[0].sku" is required',
        'lines[0].count must be a whole number, not "x"',
        "gift.sku must be text, not a list",
    }
    assert faults({"lines": [], "gift": 3}, ORDER) == ["gift must be a mapping or null, not 3"]
    assert faults({"lines": []}, ORDER) == []


def test_the_short_cut_never_accepts_what_jsonschema_refuses():
    kinds = ["string", "integer", "number", "boolean", "null", "array", "object"]
    leaves = [{}, False, {"minimum": 2}, *({"type": kind} for kind in kinds)]
    schemas = [*leaves, *({"items": leaf} for leaf in leaves), {"required": ["a"]}]
    schemas += [{"properties": {"a": leaf}, "additionalProperties": False} for leaf in leaves]
    schemas += [{"anyOf": [leaf, {"type": "null"}], **more} for leaf in leaves for more in ({}, {"type": "string"})]
    scalars = [None, True, 1, 1.5, "x"]
    values = [*scalars, [], {}, {"b": 1}, *([each] for each in scalars), *({"a": each} for each in scalars)]
    accepted = [(value, schema) for value in values for schema in schemas if plainly_fits(value, schema)]
    assert len(accepted) > 100
    assert all(Draft202012Validator(schema).is_valid(value) for value, schema in accepted)


def test_faults_stay_short_and_few_for_a_large_value():
    [fault] = faults("x" * 5_000_000, {"enum": ["a", "b"]})
    assert len(fault) < 200
    assert len(faults(["x"] * 100_000, {"items": {"type": "integer"}})) == MAX_FAULTS + 1


def test_a_remote_ref_is_never_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr(urllib.request, "urlopen", lambda request: fetched.append(request))
    schema = {"$ref": "https://example.invalid/schema.json"}
    assert "cannot be used" in faults(1, schema)[0]
    assert "must point inside" in schema_fault(schema)
    assert conform(1, schema) == 1 and not fetched


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "str"}, {"pattern": "("}])
def test_a_broken_schema_is_a_fault_and_not_a_crash(schema):
    assert "cannot be used" in faults(conform("x", schema), schema)[0]


def test_a_path_is_missing_only_when_no_value_of_the_schema_can_have_it():
    for path in [("lines", 0, "sku"), ("gift", "count"), ("notes", "anything")]:
        assert missing_from(ORDER, ("order", *path), start=1) is None
    assert missing_from({"properties": {"a": {}}, "additionalProperties": True}, ("b",)) is None
    assert "its fields: sku, count" in missing_from(ORDER, ("order", "gift", "price"), start=1)
    assert "order.lines is a list" in missing_from(ORDER, ("order", "lines", "sku"), start=1)


def test_a_bad_decimal_is_explained_without_its_pattern():
    schema = {"anyOf": [{"type": "number"}, DECIMAL_TEXT]}
    assert faults("5,00", schema) == ['the value must be a number such as 12.50, not "5,00"']
