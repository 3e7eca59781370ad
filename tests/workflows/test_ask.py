import asyncio
import socket

import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from temporalio.client import WorkflowFailureError
from temporalio.worker import Replayer

from jalon.activities import specialist
from jalon.core import JalonError
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from jalon.worker import JalonPlugin
from jalon.worker.plugin import WORKFLOWS
from tests.support.panels import fact, saying

KEY = "correct-horse-battery"
ALLOWED = {"refresh": True, "admin_key": KEY}


def stock():
    return saying("stock", fact("14 helmets", evidence=["sku:7"]), keywords=["helmet"])


def claim(*findings):
    return {"claims": [{"text": "There are 14.", "findings": findings}]}


async def until(run, holds):
    return await anext(report async for report in run.watch() if report.panel and holds(report.panel))


async def hang():
    await asyncio.Event().wait()


async def test_an_answer_cites_the_findings_of_those_selected_and_is_journalled(rehearse):
    model, idle = ScriptedModel(claim("sku:7")), saying("staff", fact("secret"))
    jalon = await rehearse(specialists=[stock(), idle], model=model)
    answer = await jalon.ask("Any helmets?", context={"user": "hidden-user"})
    assert answer.answer.startswith("There are 14. [stock#1, ")
    assert (answer.synthesized, answer.degraded, answer.abstained) == (True, False, False)
    assert (answer.agents, idle.asked) == ({"stock": "found", "staff": "not_asked"}, [])
    assert "hidden-user" not in model.prompts[0]
    (selected,) = (event for event in jalon.store.journal.events(answer.id) if event["type"] == "selected")
    assert [each["taken"] for each in selected["selection"]["candidates"]] == [True, False]
    assert [(each.kind, each.status) for each in await jalon.list()] == [("ask", "completed")]


async def test_the_four_silences_reach_the_answer_and_no_model_is_called(rehearse):
    model = ScriptedModel()
    panel = [saying("empty"), specialist(hang, timeout=0.1), specialist(lambda: 1 / 0, name="bad"), stock()]
    answer = await (await rehearse(specialists=panel, model=model)).ask("helmet", agents=["empty", "hang", "bad"])
    assert answer.agents == {"empty": "found_nothing", "hang": "timed_out", "bad": "failed", "stock": "not_asked"}
    assert (answer.abstained, answer.degraded, model.prompts) == (True, True, [])


async def test_a_hung_specialist_holds_up_no_other_and_the_view_shows_it(rehearse):
    jalon = await rehearse(specialists=[specialist(hang, timeout=600), stock(), saying("idle")])
    run = await jalon.start_ask("?", agents=["hang", "stock"])
    panel = (await until(run, lambda panel: any(each.state == "done" for each in panel.specialists.values()))).panel
    assert panel.stage == "gathering"
    assert {n: s.state for n, s in panel.specialists.items()} == {"hang": "working", "stock": "done", "idle": "skipped"}
    await run.cancel()
    report = await run.result()
    assert (report.status, report.panel.stage, report.panel.specialists["hang"].state) == (
        "cancelled",
        None,
        "unreachable",
    )


async def test_parallel_calls_are_bounded(rehearse):
    inside, most, together = set(), [], asyncio.Barrier(2)

    def member(name):
        async def meet():
            inside.add(name)
            most.append(len(inside))
            await together.wait()
            inside.remove(name)
            return []

        return specialist(meet, name=name)

    jalon = await rehearse(specialists=[*map(member, "abcd")], panel={"max_parallel": 2})
    run = await jalon.start_ask("?", agents=list("abcd"))
    assert set((await run.result()).result["agents"].values()) == {"found_nothing"}
    order = [each["type"] for each in jalon.store.journal.events(run.id) if each["type"].startswith("specialist")]
    assert (max(most), order[:3]) == (2, ["specialist_asked", "specialist_asked", "specialist_heard"])


@pytest.mark.history("synthesis")
async def test_an_invented_identifier_gets_one_repair_and_then_the_prose_is_dropped(rehearse):
    model = ScriptedModel(claim("sku:8"), claim("stock#1"), claim("sku:8"), claim("sku:9"), claim("stock#1"))
    jalon = await rehearse(specialists=[stock()], model=model)
    assert (await jalon.ask("helmets?")).synthesized
    assert '"sku:8", which is not in the findings' in model.prompts[1]
    answer = await jalon.ask("helmets?")
    assert (answer.synthesized, answer.degraded, len(model.prompts)) == (False, True, 4)
    assert answer.answer.startswith("- 14 helmets")


async def test_an_offline_model_is_tried_once_and_the_findings_come_back(rehearse):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        provider = OpenAIProvider(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", api_key="none")
        jalon = await rehearse(specialists=[stock()], model=OpenAIChatModel("offline", provider=provider))
        answer = await jalon.ask("helmets?")
    assert (answer.synthesized, answer.degraded, answer.findings[0].statement) == (False, True, "14 helmets")
    assert answer.banners[0].startswith("Not synthesised")
    history = await jalon.client.get_workflow_handle(answer.id).fetch_history()
    assert max(event.activity_task_started_event_attributes.attempt for event in history.events) == 1


async def test_a_silent_model_costs_its_timeout(rehearse):
    class Silent(ScriptedModel):
        async def request(self, *_):
            await hang()

    jalon = await rehearse(specialists=[stock()], model=Silent(), panel={"model_timeout": 0.1})
    assert (await jalon.ask("helmets?")).banners == ("Not synthesised: no reply came in 0.1 s",)


async def test_a_router_model_is_capped_and_its_failure_is_shown(rehearse):
    model = ScriptedModel({"specialists": ["c", "a", "b"]}, "what?", "pardon?")
    panel = [stock(), *map(saying, "abc")]
    jalon = await rehearse(specialists=panel, models={"router": model}, panel={"router": "model", "max_agents": 2})
    assert (await jalon.route("helmets?")).selected == ("c", "a")
    assert [each.asked for each in panel] == [[]] * 4
    selection = (await jalon.ask("helmets?")).selection
    assert (selection.selected, selection.router) == (("stock",), "lexical")
    assert "without the router's model" in selection.notice


@pytest.mark.history("ask-and-refresh")
async def test_a_refresh_outlives_its_question_is_merged_and_serves_the_next(rehearse):
    calls, release = [], asyncio.Event()

    @specialist(freshness=0.001)
    async def shelf():
        calls.append(1)
        if len(calls) > 1:
            await release.wait()
        return [fact(f"count {len(calls)}")]

    jalon = await rehearse(specialists=[shelf], panel=ALLOWED)
    await jalon.ask("shelf")
    first, second = [await jalon.ask("shelf", refresh=True, admin_key=KEY) for _ in range(2)]
    assert (first.refresh.started, second.refresh.merged) == (("shelf",), ("shelf",))
    assert (second.findings[0].statement, second.findings[0].stale) == ("count 1", True)
    release.set()
    refresh = jalon.client.get_workflow_handle(f"refresh-shelf-{jalon.store.id}")
    await refresh.result()
    assert ((await jalon.ask("shelf")).findings[0].statement, len(calls)) == ("count 2", 2)
    assert [(each.calls, len(each.findings)) for each in await jalon.findings()] == [(2, 1)]
    for handle in (refresh, jalon.client.get_workflow_handle(first.id)):
        history = await handle.fetch_history()
        written = b"".join(event.SerializeToString() for event in history.events)
        assert (b"shelf" in written, KEY.encode() in written) == (True, False)
        await Replayer(workflows=WORKFLOWS).replay_workflow(history)


async def test_a_refused_refresh_says_why_and_the_answer_still_comes(rehearse):
    shelf = saying("shelf", fact(), freshness=60)
    jalon = await rehearse(specialists=[shelf], panel=ALLOWED)
    answer = await jalon.ask("shelf", refresh=True, admin_key="guess")
    assert (answer.refresh.refused, answer.refresh.started) == ("the admin key is wrong", ())
    assert (len(answer.findings), len(shelf.asked)) == (1, 1)


async def test_a_stopping_worker_does_not_wait_for_a_refresh(rehearse):
    began = asyncio.Event()

    @specialist(freshness=60, timeout=600)
    async def shelf():
        began.set()
        await hang()

    idle = await rehearse()
    jalon = Jalon(idle.client, f"{idle.task_queue}-own")
    async with jalon.worker(JalonPlugin(specialists=[shelf], store=idle.store)):
        handle = await jalon.client.start_workflow(
            "jalon.Refresh", {"agent": "shelf"}, id=jalon.task_queue, task_queue=jalon.task_queue
        )
        await began.wait()
    (pending,) = (await handle.describe()).raw_description.pending_activities
    assert pending.last_failure.message == "its worker stopped"
    await handle.terminate()


async def test_bad_input_ends_in_a_named_failure(rehearse):
    jalon = await rehearse(specialists=[stock()])
    with pytest.raises(JalonError, match='did you mean "stock"'):
        await jalon.ask("helmets?", agents=["stok"])
    for kind, given, message in [
        ("jalon.Ask", {"qestion": "?"}, "malformed"),
        ("jalon.Refresh", 7, "one JSON object"),
        ("jalon.Refresh", {"agent": "stock"}, "has no `freshness`"),
    ]:
        with pytest.raises(WorkflowFailureError) as failure:
            await jalon.client.execute_workflow(kind, given, id=jalon.task_queue + kind, task_queue=jalon.task_queue)
        assert message in failure.value.cause.message


async def test_a_large_answer_goes_through_the_store(rehearse):
    jalon = await rehearse(specialists=[saying("stock", *[fact("x" * 3000)] * 1000)])
    assert len((await jalon.ask("stock")).findings) == 1000


async def test_a_panel_is_a_read_that_an_agent_may_be_granted(rehearse):
    jalon = await rehearse(specialists=[stock()], agents={"a": {"tools": ["ask_panel"]}, "b": {}})
    step = {"id": "asked", "tool": "ask_panel", "args": {"question": "helmets?"}}
    plan = {"steps": [step], "result": "{{asked.findings[0].statement}}"}
    report = await play(await jalon.start(plan=plan, agent="a", tier="bounded_autonomous"))
    assert (report.result, report.steps["asked"].writes) == ("14 helmets", False)
    assert "ask_panel" in (await (await jalon.start(plan=plan, agent="b")).result()).reason
