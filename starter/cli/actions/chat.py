"""`jalon chat`: reads a message, follows its run, and reads the next."""

import asyncio
import os
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from ....activities.tools.threads import in_thread
from ....core.base.data import JsonObject
from ....core.base.errors import JalonError
from ....core.config.settings import Options
from ....core.reports.report import Report
from ....core.runs.requests import check_thread
from ....worker.configuration import Project, load_project
from ....worker.plugin import JalonPlugin
from ...client.handle import RunHandle
from ...client.jalon import Jalon
from ..commands.registration import Exit
from ..connection import interruption
from ..follow.feed import Preempted, unless
from ..follow.follow import FollowOptions, set_up, status_of
from ..follow.session import FollowSession
from ..follow.speech import Speech
from ..output import say, tell
from ..suggestions import project_flags, suggestion
from ..terminal import read_line
from ..views.gates import next_steps
from ..views.runs import outcome_view
from ..views.text import BLANK, line
from .run import require_model


async def hold_conversation(
    config: Path | None,
    thread: str | None,
    flags: FollowOptions,
    *,
    agent: str | None,
    context: JsonObject,
    by: str | None,
    options: JsonObject,
) -> int:
    """Gives the exit status of the last run."""
    project, thread = load_project(config), check_thread(f"chat-{uuid4().hex[:10]}" if thread is None else thread)

    async def vet(plugin: JalonPlugin) -> None:
        require_model(plugin, agent, Options(**options))

    async with AsyncExitStack() as stack:
        out = stack.enter_context(os.fdopen(os.dup(1), "w", errors="backslashreplace"))
        jalon, plugin = await set_up(stack, project, flags, vet)
        interrupted = stack.enter_context(interruption())
        if plugin:
            await stack.enter_async_context(jalon.worker(plugin))
        chat = _Chat(jalon, project, flags, Speech(out, as_json=flags.as_json), interrupted)
        say((f"Thread {thread}", "bold"), ("  Ctrl-D leaves it." if flags.prompts else "", "dim"))
        with suppress(Preempted, EOFError):
            if (last := await jalon.list(limit=1, thread=thread)) and not last[0].ended_at:
                await chat.follow(jalon.get(last[0].id))
            while True:
                if text := await chat.read():
                    run = await jalon.start(text, thread=thread, agent=agent, context=context, by=by, **options)
                    await chat.follow(run)
        spent = f"It has cost ${cost:.4f}. " if (cost := await jalon.thread_cost(thread)) else ""
        say((f"{spent}Go on with `{suggestion(project, 'chat', '--thread', thread)}`.", "dim"))
        return 128 + interrupted.result() if interrupted.done() else status_of(chat.last) if chat.last else Exit.DONE


@dataclass
class _Chat:
    """Its methods raise `Preempted` when the command is interrupted."""

    jalon: Jalon
    project: Project
    flags: FollowOptions
    speech: Speech
    interrupted: asyncio.Future[int]
    last: Report | None = None

    async def read(self) -> str:
        """Raises `EOFError` when there are no more messages."""
        reading = read_line(line(("you › ", "bold cyan"))) if self.flags.prompts else in_thread(_piped_line)
        return await unless(asyncio.shield(self.interrupted), reading)

    async def follow(self, run: RunHandle) -> None:
        async with self.speech.of(run) as printing:
            session = FollowSession(
                self.jalon, self.project, run, self.speech, self.flags.automatic, self.flags.prompts
            )
            if (report := await session.attend(None, self.interrupted)) is None:
                raise Preempted
            if report.ended:
                await printing
        self.last = report
        tell([*outcome_view(report), *next_steps(report, project_flags(self.project)), BLANK])


def _piped_line() -> str:
    """Unbuffered: a thread that held the lock of a buffer would abort the interpreter as it exits."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
        typed = pipe.readline()
    if not typed:
        raise EOFError
    try:
        return typed.decode().strip()
    except UnicodeDecodeError:
        raise JalonError("a message is not UTF-8 text: check the encoding of what is piped in") from None
