"""The channel between agents: where a message goes, and its answer from a handler or from the peer's model."""

import asyncio
import time
from dataclasses import dataclass

from pydantic_core import to_jsonable_python

from ...core.base.data import Json, JsonObject, clip
from ...core.base.errors import JalonError
from ...core.contracts.model_calls import ModelCallResult
from ...core.contracts.tree import ADDRESS, CLARIFY, HANDLE, AddressInput, AddressResult, Message, MessageInput
from ...core.policy.origins import Origins
from ...core.reports.temporal_ui import title_of
from ...core.runs.calls import Outcome
from ...core.tree.agents import AgentRegistry, Member
from ...core.tree.tools import ASK_AGENT, BROADCAST, MAX_BROADCAST_CHARACTERS, SPAWN_AGENT
from ..calls.binding import explained
from ..models.excerpts import excerpt, excerpts
from ..models.prompt_context import agent_section, paragraphs, section
from ..runs.model_calls import call_model
from ..runs.snapshot import RunSnapshot
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from .children import child_spec, earlier_writes, registry_of

_WORK_SHOWN = 10


@serves(ADDRESS)
async def address(context: ActivityContext, task: AddressInput) -> AddressResult:
    assert task.call.args
    now = await RunSnapshot.of(context)
    post = _MessageRouter(now, await registry_of(now), task, await context.load(task.call.args))
    args = post.args
    match task.call.tool:
        case SPAWN_AGENT.name:
            return await post.spawn()
        case BROADCAST.name:
            return post.broadcast()
        case ASK_AGENT.name:
            return await post.request(args.get("intent") or "clarify", args["question"])
        case _:
            return await post.request("delegate", args["task"])


@dataclass(frozen=True)
class _MessageRouter:
    now: RunSnapshot
    roster: AgentRegistry
    task: AddressInput
    args: JsonObject

    @property
    def sender(self) -> str:
        return self.now.state.setup.agent

    @property
    def origins(self) -> Origins:
        state = self.now.state
        return state.policy.origins.of_call(state.steps[self.task.call.step].node) if state.policy else ()

    async def spawn(self) -> AddressResult:
        now, args = self.now, self.args
        name = clip(title_of(args["role"]), 60)
        name = f"{name} (spawned)" if name == self.sender or name in self.roster.members else name
        parent = Member(name=self.sender, agent=now.brief.agent, tools=now.brief.tools, models=now.state.setup.models)
        member = parent.spawn(name, args["role"], args["goal"], delegates=args.get("allow_delegation", False))
        task, writes = args["task"], await earlier_writes(now)
        made = await child_spec(now, self.roster, member, task, task, writes, self.origins, how="spawn")
        return AddressResult(
            commission=made, alongside=0 if args.get("wait_for_result", True) else await self._alongside()
        )

    def broadcast(self) -> AddressResult:
        text = self.args["message"]
        listeners = [peer.name for peer in self.roster.peers(self.sender) if "broadcast" in peer.intents]
        letter = self._letter(listeners, "broadcast", text) if listeners else None
        return AddressResult(intent="broadcast", text=clip(text, MAX_BROADCAST_CHARACTERS), for_handlers=letter)

    async def request(self, intent: str, text: str) -> AddressResult:
        sent = AddressResult(intent=intent, recipient=clip(self.args["agent"], 200), text=clip(text))
        try:
            peer = self.roster.peer(self.sender, self.args["agent"])
        except JalonError as error:
            return sent.model_copy(update={"error": str(error)})
        return sent.model_copy(update={"recipient": peer.name, **await self._route(peer, intent, text)})

    async def _route(self, peer: Member, intent: str, text: str) -> JsonObject:
        whole = paragraphs(text, section("Context", self.args.get("context", "")))
        asks = self.task.call.tool == ASK_AGENT.name
        if asks and intent in ("delegate", "broadcast"):  # or this tool would stand in for one that was not granted
            return {"error": f'"{intent}" is not a question, and has a tool of its own'}
        if intent in peer.intents:
            return {"for_handlers": self._letter([peer.name], intent, whole)}
        if intent == "clarify":
            return {"for_model": self._letter([peer.name], intent, whole)}
        if asks:
            return {"error": f'"{peer.name}" does not take the intent "{intent}": leave it out'}
        writes, seconds = await earlier_writes(self.now), self.args.get("timeout")
        made = await child_spec(
            self.now, self.roster, peer, whole, text, writes, self.origins, how="delegation", seconds=seconds
        )
        return {"commission": made}

    def _letter(self, recipients: list[str], intent: str, text: str) -> MessageInput:
        state = self.now.state
        timeout = self.args.get("timeout") or state.setup.options.message_timeout.total_seconds()
        return MessageInput(
            id=self.task.id,
            sender=self.sender,
            recipients=tuple(recipients),
            intent=intent,
            text=self.now.context.keep(text).reference(),
            timeout=min(timeout, state.ledger.limits.wall_time),
        )

    async def _alongside(self) -> int:
        state, call = self.now.state, self.task.call
        assert state.outline
        _, steps = await self.now.context.plan(state.outline.plan)
        later = (steps[node.id] for node in state.unfinished(state.nodes) if node.id != call.step)
        spawns = sum(step.tool == call.tool and (step.args or {}).get("wait_for_result") is False for step in later)
        own = state.steps[call.step]
        return spawns + len(own.calls or ()) - len(own.items)


@serves(HANDLE)
async def handle(context: ActivityContext, letter: MessageInput) -> Outcome:
    text, began, limit = await context.load(letter.text), time.monotonic(), asyncio.timeout(letter.timeout)

    async def answer(recipient: str) -> Json:
        message = Message(id=letter.id, sender=letter.sender, recipient=recipient, intent=letter.intent, text=text)
        return await context.resources.handlers.answer(context.tool_context(letter.id), message)

    try:
        async with limit:
            answers = await asyncio.gather(*map(answer, letter.recipients))
        output = "Sent." if letter.intent == "broadcast" else to_jsonable_python(answers[0])
        outcome = Outcome(status="completed", output=context.keep(output))
    except Exception as error:
        outcome = Outcome.failure(_late(letter) if limit.expired() else f"the handler failed: {explained(error)}")
    return outcome.model_copy(update={"seconds": round(time.monotonic() - began, 4)})


@serves(CLARIFY)
async def clarify(context: ActivityContext, letter: MessageInput) -> ModelCallResult:
    peer = (await registry_of(await RunSnapshot.of(context))).members[letter.recipients[0]]
    if not (model := peer.models.get("direct")):
        return ModelCallResult(error=f'"{peer.name}" has no model to answer with')
    system = paragraphs(context.resources.models.prompts.clarify, agent_section(peer.agent))
    question, work = (
        section(f'Question from "{letter.sender}"', await context.load(letter.text)),
        await _work_of(context, peer),
    )
    patience = letter.timeout - sum(each.usage.seconds for each in letter.earlier)
    allowed = letter.allowed.model_copy(update={"seconds": min(letter.allowed.seconds, patience)})
    advice = await call_model(
        context,
        letter.model_copy(update={"allowed": allowed}),
        "direct",
        model,
        lambda line, past: line.text(system, paragraphs(*excerpts(work, line.room // 2), question), past),
        lambda answer: ModelCallResult(value=context.keep(answer)),
    )
    if advice.exhausted == "wall_time" and patience < letter.allowed.seconds:
        return ModelCallResult(tries=advice.tries, error=_late(letter))
    return advice


async def _work_of(context: ActivityContext, peer: Member) -> list[str]:
    """What the peer has done in this tree, and what it is doing."""
    tree = (await context.state(context.run.root)).tree
    work: list[str] = []
    for child in [child for child in tree.children.values() if child.start.agent == peer.name][-_WORK_SHOWN:]:
        if child.end is None:
            work.append(section("You are working on", child.start.title))
        elif child.end.output:
            output = excerpt(await context.load(child.end.output))
            work.append(section(f'Your output for "{child.start.title}"', output))
    return work


def _late(letter: MessageInput) -> str:
    return f"timeout: {', '.join(letter.recipients)} gave no answer within {letter.timeout:g} s"
