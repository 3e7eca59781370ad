"""The Compose file and the image, as far as they can be run with no container engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import httpx2
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from jalon.starter.programs import install, temporal_binary
from jalon.starter.server import SEARCH_ATTRIBUTES
from scripts.installs import ROOT, call, outsider, try_out
from tests.support.cli import PATIENCE, wait_for
from tests.support.postgres import database

JOBS = {"temporal-schema", "temporal-namespace"}


@pytest.fixture(scope="module")
def services():
    (program,) = (path for path in install("docker-compose").parent.rglob("bin/docker-compose"))
    model = call(program, "--env-file", os.devnull, "config", "--format", "json", cwd=ROOT, JALON_PROJECT="")
    return json.loads(model)["services"]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The Dockerfile's commands, run with a folder for its root and this Python for its base image."""
    root, text = tmp_path_factory.mktemp("image"), (ROOT / "Dockerfile").read_text()
    text = text.replace("$PROJECT", re.search(r"ARG PROJECT=(\S+)", text)[1])
    text = re.sub(r"(?<=[ =])/(src|opt|project|var)\b", rf"{root}/\1", text)
    ignored = [line.removeprefix("**/") for line in (ROOT / ".dockerignore").read_text().splitlines()]
    made = {"root": root, "ENV": {}}
    for verb, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if verb == "FROM":
            made["ENV"] = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        elif verb == "ENV":
            made["ENV"] |= dict(pair.split("=") for pair in rest.replace("$PATH", "/usr/bin:/bin").split())
        elif verb == "COPY" and not rest.startswith("--from"):
            source, target = rest.split()
            shutil.copytree(ROOT / source, target, ignore=shutil.ignore_patterns(*ignored))
        elif verb == "RUN" and not rest.startswith("useradd"):
            # Compiling every library would take a minute.
            variables = made["ENV"] | {"UV_COMPILE_BYTECODE": "0", "UV_PYTHON": sys.executable}
            call(*shlex.split(rest), cwd=Path(made["WORKDIR"]), **variables)
        else:
            made[verb] = json.loads(rest[rest.index("[") :]) if "[" in rest else rest
    shutil.rmtree(root / "src")
    return made


@contextmanager
def collector():
    """An OTLP receiver: its address, and the bodies that it is sent, by path."""
    received = {"/v1/traces": [], "/v1/metrics": []}

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received[self.path].append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def test_images_are_pinned_ports_on_loopback_and_servers_checked(services):
    assert services.keys() == JOBS | {"postgres", "temporal", "temporal-ui", "jaeger", "worker", "inbox"}
    bases = re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for name in bases + [service["image"] for service in services.values() if "build" not in service]:
        assert re.search(r":\d+\.\d+", name), name
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert {name for name, service in services.items() if "healthcheck" not in service} == JOBS | {"worker"}
    assert {name for name, service in services.items() if "volumes" in service} == {"postgres", "worker", "inbox"}
    assert services["worker"]["deploy"]["replicas"] == 2


def test_the_namespace_job_registers_the_search_attributes_and_may_run_again(services, temporal):
    job = services["temporal-namespace"]
    variables = {"TEMPORAL_ADDRESS": temporal.address, "TEMPORAL_NAMESPACE": f"compose-{uuid4().hex}"}
    variables["PATH"] = f"{temporal_binary().parent}:{os.environ['PATH']}"
    for _ in range(2):
        call(*job["entrypoint"], job["command"][0].replace("$$", "$"), cwd=ROOT, **variables)
    listed = json.loads(
        call(
            "temporal",
            "operator",
            "search-attribute",
            "list",
            "-ojson",
            "-n",
            variables["TEMPORAL_NAMESPACE"],
            cwd=ROOT,
            **variables,
        )
    )
    assert set(listed["customAttributes"]) == set(SEARCH_ATTRIBUTES)


@pytest.mark.timeout(600)
def test_the_installed_package_runs_the_plan_that_init_writes_with_nothing_of_the_checkout(image, tmp_path):
    assert try_out(image["root"] / "opt/jalon/bin/jalon", tmp_path) == "completed"


@pytest.mark.timeout(600)
def test_the_image_serves_the_inbox_with_its_templates_and_styles(image, services, temporal, tmp_path):
    command = [{"0.0.0.0": "127.0.0.1", "8234": "0"}.get(word, word) for word in services["inbox"]["command"]]
    variables = outsider() | image["ENV"] | {"TEMPORAL_ADDRESS": temporal.address, "JALON_HOME": str(tmp_path)}
    with subprocess.Popen(command, cwd=image["WORKDIR"], env=variables, stdout=subprocess.PIPE, text=True) as inbox:
        try:
            link = inbox.stdout.readline().strip()
            assert "Welcome" in httpx2.get(link, trust_env=False, timeout=PATIENCE).text
            program, flag, check = services["inbox"]["healthcheck"]["test"][1:]
            check = check.replace("http://127.0.0.1:8234", link.partition("/sign-in")[0])
            subprocess.run([program, flag, check], env=variables | {"no_proxy": "127.0.0.1"}, check=True)
        finally:
            inbox.terminate()
    assert inbox.returncode == 0


@pytest.mark.timeout(600)
def test_two_workers_of_the_image_share_a_store_export_one_trace_and_log_each_event_once(
    image, services, temporal, tmp_path
):
    project, logs = Path(image["WORKDIR"]), [tmp_path / "first.log", tmp_path / "second.log"]
    with ExitStack() as stack:
        endpoint, received = stack.enter_context(collector())
        here = {
            "TEMPORAL_ADDRESS": temporal.address,
            "JALON_STORE": stack.enter_context(database()),
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{endpoint}/v1/traces",
            "SHOP_DATABASE": str(tmp_path / "shop.db"),
        }
        assert here.keys() <= services["worker"]["environment"].keys()
        variables = image["ENV"] | services["worker"]["environment"] | here
        variables["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"] = f"{endpoint}/v1/metrics"
        place = {"cwd": project, "env": outsider() | variables}
        with (project / "jalon.yaml").open("a") as configuration:  # the server is shared with other tests
            configuration.write(f"\ntask_queue: {uuid4().hex}\n")

        unhealthy = subprocess.run(image["HEALTHCHECK"], capture_output=True, text=True, **place)
        assert (unhealthy.returncode, unhealthy.stderr.startswith("no worker on")) == (1, True), unhealthy.stderr
        workers = [subprocess.Popen(image["CMD"], stderr=stack.enter_context(log.open("w")), **place) for log in logs]
        for worker in workers:
            stack.callback(worker.kill)
        wait_for(lambda: subprocess.run(image["HEALTHCHECK"], **place).returncode == 0)

        report = json.loads(call("jalon", "run", "--plan", "refund.yaml", "--yes", "--json", cwd=project, **variables))
        call("jalon", "audit", "verify", report["id"], cwd=project, **variables)
        for worker in workers:
            worker.terminate()
        assert [worker.wait(PATIENCE) for worker in workers] == [0, 0]

    batches = [
        each for body in received["/v1/traces"] for each in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    (trace,) = {span.trace_id for span in spans if span.name in ("start_run", "invoke_agent support")}
    spans = [span for span in spans if span.trace_id == trace]
    assert sorted(span.name for span in spans if not span.name.startswith("jalon.")) == [
        *(f"execute_tool {tool}" for tool in ("get_order", "list_refunds", "refund_order", "send_message")),
        *("gate plan", "invoke_agent support", "start_run"),
    ]
    assert [span.name for span in spans if span.parent_span_id not in {each.span_id for each in spans}] == ["start_run"]
    assert {a.value.string_value for b in batches for a in b.resource.attributes if a.key == "service.name"} == {
        "jalon"
    }
    measured = [
        each
        for body in received["/v1/metrics"]
        for each in ExportMetricsServiceRequest.FromString(body).resource_metrics
    ]
    names = {metric.name for batch in measured for scope in batch.scope_metrics for metric in scope.metrics}
    assert {"jalon.runs", "jalon.step.duration", "jalon.gate.wait"} <= names

    lines = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    finished = [line for line in lines if line["event"] == "step_finished" and line["run"] == report["id"]]
    assert sorted(line["step"] for line in finished) == sorted(report["steps"])
    assert {line["trace_id"] for line in finished} == {trace.hex()}
    assert "amelie" not in f"{lines}{spans}"
