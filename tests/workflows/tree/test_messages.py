"""Questions, broadcasts and handlers."""

import asyncio
import inspect

import pytest

from jalon.activities import on_message
from tests.support.crews import Troupe, agent, call, crew, delegate, task


def ask(agent, question="Why?", **more):
    return call("ask_agent", agent=agent, question=question, **more)


def outcomes(report):
    return [(message.intent, message.response or message.error) for message in report.messages]


@pytest.mark.history("crew-channel")
async def test_two_agents_ask_each_other_and_each_is_answered_by_the_other_with_its_work_in_mind(rehearse):
    model = Troupe(a=["a's notes", ask("b"), "a done"], b=[ask("a"), "b done"], a_asked="a says", b_asked="b says")
    tasks = {"notes": task("a"), "one": task("a", "notes"), "two": task("b", "notes")}
    pair = crew({name: agent(delegates=True) for name in "ab"}, tasks, process="parallel")
    report = await (await (await rehearse(model=model)).crew(pair)).result()
    assert (report.status, sorted(outcomes(report))) == ("completed", [("clarify", "a says"), ("clarify", "b says")])
    assert ("b says" in model.heard["a"][-1], "a's notes" in model.heard["a_asked"][0]) == (True, True)


async def test_handlers_answer_for_an_agent_and_whatever_goes_wrong_is_a_failed_response(rehearse):
    @on_message("b", "quote")
    def quote(ctx, message):
        return {"for": message.sender, "of": message.text, "user": ctx.context["user"], "id": message.id}

    @on_message("b")
    async def stall(message):
        await asyncio.Event().wait()

    @on_message("b", "delegate")
    def refuse(message):
        raise ValueError("not today")

    line = inspect.currentframe().f_lineno - 2

    asks = [ask("b", "tea", intent="quote"), ask("b"), delegate("b"), ask("bb"), ask("a"), ask("b", intent="sing")]
    jalon = await rehearse(model=Troupe(a=[*asks, "done"]), handlers=[quote, stall, refuse])
    pair = crew({"a": agent(delegates=True), "b": agent()}, {"t": task("a")}, messageTimeout=0.5)
    report = await (await jalon.crew(pair, context={"user": 7})).result()
    assert report.status == "completed"
    assert outcomes(report) == [
        ("quote", {"for": "a", "of": "tea", "user": 7, "id": report.messages[0].id}),
        ("clarify", "timeout: b gave no answer within 0.5 s"),
        ("delegate", f"the handler failed: ValueError: not today, at test_messages.py:{line}"),
        ("clarify", 'unknown agent "bb" (did you mean "b"?)'),
        ("clarify", '"a" is you: the others are b'),
        ("sing", '"b" does not take the intent "sing": leave it out'),
    ]


async def test_a_peer_whose_model_is_too_slow_gives_a_failed_response(rehearse):
    class Slow(Troupe):
        async def _reply(self, messages, info):
            if "Another agent asks you" in str(messages):
                await asyncio.Event().wait()
            return await super()._reply(messages, info)

    jalon = await rehearse(model=Slow(a=[ask("b", timeout=0.1), "done"]))
    report = await (await jalon.crew(crew({"a": agent(delegates=True), "b": agent()}, {"t": task("a")}))).result()
    assert (report.result, outcomes(report)) == ("done", [("clarify", "timeout: b gave no answer within 0.1 s")])


async def test_a_broadcast_reaches_those_at_work_those_who_start_later_and_handlers(rehearse, bank):
    told = []
    bank.hold("a", "b")
    model = Troupe(
        a=[call("echo", value="a"), call("broadcast", message="use euros"), "a done"],
        b=[call("echo", value="b"), "b done"],
        c="c done",
    )
    agents = {"a": agent("echo", "broadcast"), "b": agent("echo"), "c": agent()}
    tasks = {"a": task("a"), "b": task("b"), "c": task("c", "a")}
    jalon = await rehearse(
        model=model, handlers=[on_message("c", "broadcast")(lambda message: told.append(message.text))]
    )
    run = await jalon.crew(crew(agents, tasks, process="parallel"))
    await bank.reached["b"].wait()
    bank.release("a")
    async for report in run.watch():
        if report.tasks["a"].status == "completed":
            bank.release()
    news = 'The agent "a" tells all the others: use euros'
    assert [news in prompt for part in "abc" for prompt in model.heard[part]] == [False] * 4 + [True, True]
    assert told == ["use euros"]
