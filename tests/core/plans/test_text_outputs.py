"""Outputs that are JSON sent as text, or that have text or images beside their data."""

import pytest

from jalon.activities.models.excerpts import excerpt
from jalon.core.base.data import to_json
from jalon.core.plans.references import BadReference, resolve

PAGE = {"words": 2, "mcp_text": "The page."}
SCOPE = {"t": '{"key": "T-9"}', "rows": ' [{"n": 1}, {"n": 2}]', "each": ['{"n": 1}'], "page": PAGE, "pages": [PAGE]}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("t", '{"key": "T-9"}'),
        ("length(t)", 14),
        ("t.key", "T-9"),
        ("t.{k: key}", {"k": "T-9"}),
        ("rows[?n > 1].n", [2]),
        ("rows[:1]", [{"n": 1}]),
        ("each[*].n", [1]),
        ("each[*]", ['{"n": 1}']),
        ("from_json(t)", {"key": "T-9"}),
        ("page", {"words": 2}),
        ("pages", [{"words": 2}]),
        ("keys(pages[0])", ["words"]),
        ("page.mcp_text", "The page."),
        ("pages[*].mcp_text", ["The page."]),
    ],
)
def test_a_reference_reaches_into_text_and_gives_what_the_server_gave(expression, value):
    assert resolve("{{" + expression + "}}", SCOPE) == value


def test_text_that_is_not_json_has_no_fields():
    with pytest.raises(BadReference, match='has no field "key"'):
        resolve("{{t.key}}", {"t": "{not JSON"})


def test_only_encoded_content_is_kept_from_a_model():
    image, plain = (
        to_json([{"type": "image", "data": "QUFB" * 500, "mimeType": "image/png"}]),
        to_json({"data": "f" * 99}),
    )
    assert excerpt(image) == '[{"type":"image","data":"[1,500 bytes, not shown]","mimeType":"image/png"}]'
    assert excerpt(plain) == plain
