import subprocess
import sys

import pytest

from jalon.activities.tools.tool import tool
from jalon.activities.tools.toolbox import Toolbox
from jalon.core.base.errors import Invalid, JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.config.configuration import McpServer

ASK = ToolSpec(name="ask_user", in_workflow=True)


def named(name):
    return tool(lambda: None, name=name)


async def test_built_in_and_engine_tools_are_granted_only_by_name():
    box = Toolbox([named("refund")], built_in=[named("file_read")], engine=[ASK])
    assert list(await box.granted(None)) == ["refund"]
    assert list(await box.granted(["ask_user", "file_read"])) == ["ask_user", "file_read"]
    assert await box.granted([]) == {}
    assert set(await box.specs()) == set(box.names()) == {"refund", "file_read", "ask_user"}
    assert await box.get("ask_user") is None


async def test_the_users_own_tool_wins():
    own = [named("file_read"), named("ask_user")]
    box = Toolbox(own, built_in=[named("file_read")], engine=[ASK])
    assert await box.get("file_read") is own[0]
    assert not (await box.specs())["ask_user"].in_workflow


async def test_unknown_names_are_reported_together_without_connecting():
    box = Toolbox([named("refund"), named("crm.find")], mcp={"git": McpServer(command="no-such-server")})
    assert list(await box.granted(["crm.*"])) == ["crm.find"]
    with pytest.raises(Invalid) as raised:
        await box.granted(["refnd", "refund", "gti.*"])
    assert str(raised.value).splitlines() == [
        'unknown tool "refnd" (did you mean "refund"?)',
        'unknown tool "gti.*" (did you mean "git.*"?)',
    ]


def test_a_bad_list_of_tools_is_refused():
    with pytest.raises(JalonError, match='two tools are named "refund"'):
        Toolbox([named("refund"), named("refund")])
    with pytest.raises(JalonError, match="'print' is not a tool"):
        Toolbox([print])


def test_the_mcp_sdk_is_not_imported_until_needed():
    code = "import sys, jalon.activities.tools.toolbox; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
