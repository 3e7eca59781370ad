"""Spans, metrics and logs under a host's providers, from workers that replay a run at each of its tasks."""

import asyncio
import logging
from collections import Counter
from contextlib import asynccontextmanager
from uuid import uuid4

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ParentBased
from temporalio.client import Client
from temporalio.contrib.opentelemetry import TracingInterceptor, create_tracer_provider
from temporalio.worker import Worker

from jalon.activities.telemetry.traces import CONTENT_VARIABLE
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step
from tests.support.crews import Troupe, call, crew, delegate, task
from tests.support.host import Claim, Claims, file_claim

PLANNED = plan(step("who", "echo", value="secret-payee"), step("paid", "pay", to="{{who}}"))
PASSED = {"corrections": []}


@pytest.fixture
def install(monkeypatch):
    """Makes a provider the process's for one test, which OpenTelemetry's own setter allows only once."""

    def installed(provider):
        provider.add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
        monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
        return exporter.get_finished_spans

    return installed


@pytest.fixture(scope="session")
def meters():
    metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))
    return reader


@pytest.fixture
def replaying(client, bank, tmp_path):
    @asynccontextmanager
    async def working(*replies, agent="clerk", client=client):
        plugin = JalonPlugin(tools=bank.tools, model=ScriptedModel(*replies), agents={agent: {}}, home=tmp_path)
        host = {"workflows": [Claims], "activities": [file_claim]}
        async with Worker(client, task_queue=tmp_path.name, plugins=[plugin], max_cached_workflows=0, **host):
            yield Jalon(client, tmp_path.name, store=plugin.store)
        plugin.store.close()

    return working


def lineage(spans):
    """Each span, as the names on the way to it from the root."""
    by_id = {span.context.span_id: span for span in spans}

    def path(span):
        return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

    return Counter(map(path, spans))


def said(spans, records):
    return repr(
        [(dict(each.attributes), each.status.description, each.events) for each in spans] + [*map(vars, records)]
    )


@pytest.mark.parametrize("provider", [TracerProvider, create_tracer_provider], ids=["sdk", "temporal"])
async def test_a_run_is_one_trace_across_workers_and_nothing_repeats(replaying, install, caplog, provider):
    spans = install(provider())
    caplog.set_level(logging.INFO, "jalon")
    async with replaying(PLANNED) as jalon:
        with trace.get_tracer("host").start_as_current_span("POST /pay"):
            run = await jalon.start("Pay secret-payee", planning="always", tier="supervised")
        await run.next_gate()
    async with replaying(PASSED) as jalon:
        report = await play(jalon.get(run.id), "approve")

    assert report.verdict.status == "passed"
    (agent,) = (span for span in spans() if span.name == "invoke_agent clerk")
    model = report.model_calls[0].model.partition(":")[2]
    paths = {
        path.removeprefix("POST /pay > start_run > invoke_agent clerk > "): n for path, n in lineage(spans()).items()
    }
    assert {path: n for path, n in paths.items() if path.rpartition(" > ")[2].startswith(("chat", "exec", "gate"))} == {
        f"jalon.plan > chat {model}": 1,
        "gate plan": 1,
        "jalon.read > execute_tool echo": 1,
        "jalon.write > execute_tool pay": 1,
        f"jalon.judge > chat {model}": 1,
    }
    assert {span.context.trace_id for span in spans()} == {agent.context.trace_id}
    inside = [span for span in spans() if span.name.startswith(("chat", "execute_tool", "gate"))]
    assert all(agent.start_time <= span.start_time and span.end_time <= agent.end_time for span in inside)
    tokens = [span.attributes["gen_ai.usage.input_tokens"] for span in inside if span.name.startswith("chat")]
    assert tokens == [usage.input_tokens for usage in report.model_calls]
    assert agent.attributes["gen_ai.usage.input_tokens"] == sum(tokens)

    lines = [record for record in caplog.records if record.name == "jalon.runs"]
    assert {(line.run, line.trace_id) for line in lines} == {(run.id, f"{agent.context.trace_id:032x}")}
    assert [line.getMessage().removeprefix(f"{run.id} ") for line in lines] == [
        *("started", "mode_chosen", "model_called", "plan_revised", "gate_opened", "decided"),
        *("step_started who", "step_finished who completed", "step_started paid", "step_finished paid completed"),
        *("model_called", "judged", "ended completed"),
    ]
    assert "secret-payee" not in said(spans(), lines)


@pytest.mark.parametrize("asked", [False, True])
async def test_prompts_arguments_and_errors_appear_only_when_asked_for(rehearse, install, caplog, monkeypatch, asked):
    spans = install(TracerProvider())
    caplog.set_level(logging.INFO, "jalon")
    monkeypatch.setenv(CONTENT_VARIABLE, str(asked))
    jalon = await rehearse(model=ScriptedModel("the-reply"))
    written = plan(step("note", description="the-prompt"), step("paid", "pay", to="nobody", after=["note"]))
    await play(await jalon.start(plan=written), "approve")

    for words in ("the-prompt", "the-reply", "nobody", "no such account"):
        assert (words in said(spans(), [])) == asked
    for words in ("nobody", "no such account"):
        assert (words in said([], caplog.records)) == asked
    failures = {span.name: span.attributes["error.type"] for span in spans() if not span.status.is_ok}
    assert failures == {"execute_tool pay": "ToolError", "invoke_agent default": "failed"}


async def test_metrics_count_runs_steps_gates_tokens_and_cache_hits_once(meters, replaying):
    agent = uuid4().hex
    async with replaying(PLANNED, agent=agent) as jalon:
        first = await play(await jalon.start("Pay secret-payee", planning="always"), "approve")
        await play(await jalon.start("Pay secret-payee", planning="always"), "reject")

    (scope,) = (s for s in meters.get_metrics_data().resource_metrics[0].scope_metrics if s.scope.name == "jalon")

    def points(name, label, figure):
        (metric,) = (each for each in scope.metrics if each.name == name)
        own = (point for point in metric.data.data_points if point.attributes["gen_ai.agent.name"] == agent)
        return {point.attributes[label]: getattr(point, figure) for point in own}

    usage = first.model_calls[0]
    assert points("jalon.runs", "jalon.status", "value") == {"completed": 1, "rejected": 1}
    assert points("jalon.step.duration", "gen_ai.tool.name", "sum") == {s.tool: s.seconds for s in first.steps.values()}
    assert points("jalon.gate.wait", "jalon.gate.outcome", "count") == {"approve": 1, "reject": 1}
    assert min(points("jalon.gate.wait", "jalon.gate.outcome", "sum").values()) > 0
    tokens = points("gen_ai.client.token.usage", "gen_ai.token.type", "sum")
    assert tokens == {"input": usage.input_tokens, "output": usage.output_tokens}
    assert points("jalon.cache.hits", "gen_ai.agent.name", "value") == {agent: 1}
    assert points("jalon.cache.misses", "gen_ai.agent.name", "value") == {agent: 1}


async def test_a_crews_children_nest_in_its_trace_and_only_the_root_calls_hooks(rehearse, install):
    spans, told = install(TracerProvider()), []
    model = Troupe(a=[delegate("b"), "a done"], b=[call("wire", to="ana"), "b done"])
    hooks = {"on_gate": lambda ctx, gate: told.append((ctx.run_id, gate.run)), "on_end": lambda it: told.append(it.id)}
    jalon = await rehearse(model=model, **hooks)
    members = {"a": {"tools": [], "allowDelegation": True}, "b": {"tools": ["wire"]}}
    run = await jalon.crew(crew(members, {"one": task("a")}, tier="long_autonomous"))
    assert (await play(run, "approve")).status == "completed"

    (path,) = (path for path in lineage(spans()).elements() if path.endswith("execute_tool wire"))
    assert path.split(" > ")[2:] == ["invoke_agent a", "invoke_agent b", "jalon.write", "execute_tool wire"]
    assert len({span.context.trace_id for span in spans()}) == 1
    assert [span.name for span in spans()].count("gate confirm") == 1
    assert told == [(run.id, f"{run.id}/1/1"), run.id]


async def test_a_run_that_the_sampler_drops_has_no_spans_at_all(rehearse, install):
    spans = install(TracerProvider(sampler=ParentBased(ALWAYS_OFF)))
    jalon = await rehearse()
    assert (await play(await jalon.start(plan=PLANNED), "approve")).status == "completed"
    assert spans() == ()


async def test_a_host_workflows_child_joins_the_hosts_trace(replaying, install, temporal):
    spans = install(TracerProvider())
    traced = await Client.connect(temporal.address, interceptors=[TracingInterceptor()])
    async with replaying(client=traced) as jalon:
        claim = Claim(uuid4().hex, "ana", PLANNED)
        parent = await traced.start_workflow(Claims.run, claim, id=uuid4().hex, task_queue=jalon.task_queue)
        while not jalon.store.journal.progress(claim.run):
            await asyncio.sleep(0.05)
        await play(jalon.get(claim.run), "approve")
        await parent.result()
    traces = {span.name: span.context.trace_id for span in spans()}
    assert traces["invoke_agent clerk"] == traces["execute_tool pay"] == traces["StartWorkflow:Claims"]
