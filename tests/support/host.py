"""A host application as Temporal's own samples would have it: a codec, a workflow and an activity."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

from jalon.core import Options
from jalon.workflows import start_run

with workflow.unsafe.imports_passed_through():
    from cryptography.fernet import Fernet


class Cipher(PayloadCodec):
    def __init__(self, key="A" * 43 + "="):
        self._fernet = Fernet(key)

    async def encode(self, payloads):
        sealed = (self._fernet.encrypt(each.SerializeToString()) for each in payloads)
        return [Payload(metadata={"encoding": b"binary/encrypted"}, data=data) for data in sealed]

    async def decode(self, payloads):
        return [
            Payload.FromString(self._fernet.decrypt(each.data))
            if each.metadata["encoding"] == b"binary/encrypted"
            else each
            for each in payloads
        ]


@dataclass
class Claim:
    run: str
    payee: str
    plan: dict


@activity.defn
async def file_claim(summary: str) -> str:
    return f"filed: {summary}"


@workflow.defn
class Claims:
    @workflow.run
    async def run(self, claim: Claim) -> str:
        child = await start_run(
            plan=claim.plan,
            inputs={"payee": claim.payee},
            context={"user": "ana"},
            options=Options(budget="strict"),
            id=claim.run,
        )
        report = await child.result()
        summary = f"{report.status} {report.result or report.reason} of {report.budget['tool_calls'].limit}"
        return await workflow.execute_activity(
            file_claim,
            f"{summary}, sandboxed: {workflow.unsafe.in_sandbox()}",
            start_to_close_timeout=timedelta(minutes=1),
        )
