import asyncio
import os
from functools import partial
from pathlib import Path

import pytest

from jalon.activities.tools.files.tools import file_tools
from jalon.activities.tools.tool import ToolContext, ToolError


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "workspace"
    (root / ".jalon").mkdir(parents=True)
    (root / ".jalon/key").write_text("secret")
    (tmp_path / "outside").write_text("secret")
    return root


@pytest.fixture
def bind(root):
    tools = {each.name: each for each in file_tools(root, root / ".jalon")}
    return lambda name, **args: tools[f"file_{name}"].bind(args)


@pytest.fixture
def call(bind):
    return lambda name, **args: bind(name, **args).call(ToolContext())


async def test_files_are_written_listed_searched_and_read(call):
    await call("write", path="notes/été.txt", content="one\ntwo\n")
    assert await call("list") == ["notes/"]
    assert await call("list", path="notes") == ["notes/été.txt"]
    assert await call("grep", pattern="^t.o$") == [{"path": "notes/été.txt", "line": 2, "text": "two"}]
    assert await call("read", path="notes/été.txt") == "one\ntwo\n"


@pytest.mark.parametrize("path", ["../outside", "out", "up/outside", ".jalon/key", "state/key", "x/../.jalon/key"])
async def test_nothing_reaches_outside_or_into_the_state_folder(root, call, path):
    (root / "out").symlink_to(root.parent / "outside")
    (root / "up").symlink_to(root.parent)
    (root / "state").symlink_to(root / ".jalon")
    every = {
        "read": {},
        "list": {},
        "grep": {"pattern": "."},
        "write": {"content": ""},
        "edit": {"old": "c", "new": ""},
    }
    for name, args in every.items():
        with pytest.raises(ToolError, match=r"outside the workspace|own state"):
            await call(name, path=path, **args)
    assert await call("grep", pattern="secret") == []
    assert await call("list") == []


@pytest.mark.parametrize(
    ("name", "args", "words"),
    [
        ("read", {"path": "missing"}, "no file"),
        ("read", {"path": "."}, "a folder"),
        ("read", {"path": "pipe"}, "not a regular file"),
        ("read", {"path": "binary"}, "not UTF-8"),
        ("read", {"path": "a\0b"}, "not a usable path"),
        ("read", {"path": "x" * 5000}, "too long"),
        ("list", {"path": "text"}, "Not a directory"),
        ("grep", {"pattern": "("}, "not a regular expression"),
        ("grep", {"pattern": "a", "path": "missing"}, "No such file"),
        ("write", {"path": "text/under", "content": ""}, "text/under"),
        ("edit", {"path": "text", "old": "aa", "new": ""}, "more than once"),
        ("edit", {"path": "text", "old": "b", "new": ""}, "does not hold"),
        ("edit", {"path": "text", "old": "", "new": "b"}, "is empty"),
    ],
)
async def test_what_did_not_happen_is_a_tool_error(root, call, name, args, words):
    (root / "text").write_text("aaa")
    (root / "binary").write_bytes(b"\xff")
    os.mkfifo(root / "pipe")
    with pytest.raises(ToolError, match=words):
        await call(name, **args)
    assert (root / "text").read_text() == "aaa"


async def test_a_runaway_pattern_is_stopped(root, call, monkeypatch):
    monkeypatch.setattr("jalon.activities.tools.files.tools.GREP_SECONDS", 1)
    (root / "text").write_text("a" * 80 + "!")
    with pytest.raises(ToolError, match="simplify the pattern"):
        await call("grep", pattern="(a+)+$")


async def test_writes_keep_the_mode_the_mark_and_the_line_endings(root, call):
    (file := root / "script").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nodd\nend\r\n")
    file.chmod(0o750)
    await call("edit", path="script", old="one\ntwo", new="1\n2")
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\nodd\nend\r\n"
    await call("write", path="script", content="a\nb\n")
    assert file.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
    assert file.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("name", "args", "after"), [("write", {"content": "a"}, "a"), ("edit", {"old": "a", "new": "ab"}, "ab")]
)
async def test_a_check_knows_its_own_call_whatever_the_file_holds(root, bind, name, args, after):
    (root / "text").write_text("a")
    bound, ctx = bind(name, path="text", **args), ToolContext()
    assert await bound.check(ctx) is None
    assert await bound.call(ctx) == await bound.check(ctx) == await bound.call(ctx) == {"path": "text"}
    assert (root / "text").read_text() == after
    assert await bound.check(ToolContext()) is None
    (root / "text").write_text("changed by someone")
    assert await bound.check(ctx) == {"path": "text"}


async def test_a_crash_just_before_the_rename_leaves_the_write_not_done(root, bind, monkeypatch):
    def replace(rename, source, target):
        if target.name == "text":
            raise SystemExit
        return rename(source, target)

    (root / "text").write_text("a")
    bound, ctx, crashing = bind("edit", path="text", old="a", new="ab"), ToolContext(), partial(replace, Path.replace)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(Path, "replace", lambda source, target: crashing(source, target))
        await bound.call(ctx)
    assert await bound.check(ctx) is None
    await bound.call(ctx)
    assert (root / "text").read_text() == "ab"
    assert sorted(entry.name for entry in root.iterdir()) == [".jalon", "text"]


async def test_undo_restores_or_removes_and_may_run_twice(root, bind):
    create, edit = bind("write", path="a/b/text", content="one"), bind("edit", path="a/b/text", old="one", new="two")
    first, second = ToolContext(), ToolContext()
    assert await create.preview(first) == "Create a/b/text with 3 characters"
    created, edited = await create.call(first), await edit.call(second)
    with pytest.raises(ToolError, match="has changed since"):
        await create.undo(first, created)
    for _ in range(2):
        await edit.undo(second, edited)
        assert (root / "a/b/text").read_text() == "one"
    for _ in range(2):
        await create.undo(first, created)
        assert not (root / "a").exists()


async def test_edits_of_one_file_at_once_are_all_kept(root, call):
    (root / "text").write_text("abcdefgh")
    await asyncio.gather(*(call("edit", path="text", old=letter, new=letter.upper()) for letter in "abcdefgh"))
    assert (root / "text").read_text() == "ABCDEFGH"
