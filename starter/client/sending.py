"""Making what a client sends fit in a Temporal payload."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.base.limits import KB, MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from ...core.base.values import Value, encode
from ...core.plans.plan import Plan
from ...core.plans.reading import parse_plan, plan_from
from ...worker.configuration import read_text

if TYPE_CHECKING:
    from ...activities.store.store import Store


def names_a_file(text: str) -> bool:
    """As against being the text of one."""
    return "\n" not in text and text.lower().endswith((".yaml", ".yml", ".json"))


def plan_to_send(plan: Plan | JsonObject | Path | str) -> JsonObject:
    if isinstance(plan, str) and names_a_file(plan):
        plan = Path(plan)
    match plan:
        case Path():
            plan = parse_plan(read_text(plan), str(plan))
        case str():
            plan = parse_plan(plan)
        case Plan():
            pass
        case _:
            plan = plan_from(plan)
    return plan.model_dump(mode="json", exclude_defaults=True)


async def stowed(store: "Store | None", run: str, data: Json) -> Value | None:
    """Puts the data in the store if it is better not sent whole."""
    blob = encode(data)
    if store is None and len(blob) > MAX_PAYLOAD_BYTES:
        raise JalonError(f"{len(blob) // KB:,} KB is more than Temporal carries: give the client the workers' `store`")
    if store is None or len(blob) <= PAYLOAD_BYTES:
        return None
    value = Value.kept(blob)
    await asyncio.to_thread(store.values.put, run, {value.digest: blob})
    return value
