"""A call's result, as an MCP client gets it."""

import pytest

from jalon.core import CallResult
from jalon.core.base.tools import ToolSpec
from jalon.starter.mcp_server.messages import answer

COUNTS = ToolSpec(name="count", returns={"type": "object", "required": ["n"]})
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@pytest.mark.parametrize(
    ("output", "spec", "content", "structured"),
    [
        ("plain", None, ["plain"], None),
        ({"n": 1, "mcp_text": "beside it"}, COUNTS, ['{"n":1}', "beside it"], {"n": 1}),
        ([{"type": "text", "text": "see"}, IMAGE], None, ["see", "image"], None),
        ([{"type": "image"}], None, ['[{"type":"image"}]'], None),
    ],
)
def test_an_output_goes_back_in_the_form_that_it_came_in(output, spec, content, structured):
    reply = answer(CallResult(run="r", status="completed", output=output), "", spec)
    assert [getattr(block, "text", block.type) for block in reply.content] == content
    assert (reply.structured_content, reply.is_error) == (structured, False)


def test_a_write_whose_result_breaks_its_schema_is_said_to_be_made():
    reply = answer(CallResult(run="r", status="completed", output=None), "", COUNTS)
    assert (reply.is_error, reply.meta["jalon"]["status"]) == (True, "completed")
    assert reply.content[0].text.startswith("The call was made, so do not repeat it.")
