"""One activity's view of its run: the values that it reads and keeps, the events that it carries, and the plan."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import ParamSpec, TypeVar

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.base.json_parts import LIGHT_BYTES, decoded, encoded_parts, is_light
from ...core.base.limits import INLINE_BYTES, MAX_NESTING, MAX_OUTPUT_BYTES, MB
from ...core.base.values import Value, encode
from ...core.contracts.activities import AgentSnapshot, Envelope
from ...core.documents import check_nesting
from ...core.journal.batches import Batch
from ...core.kinds import AnyRunState, read_event
from ...core.plans.plan import Plan, Step
from ..store.store import Superseded
from ..telemetry.events import tell
from ..tools.context import ToolContext
from ..tools.threads import in_thread
from .resources import WorkerResources

P = ParamSpec("P")
T = TypeVar("T")


async def blocking(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Makes a call that waits, such as any of the store's, off the event loop."""
    return await in_thread(partial(function, *args, **kwargs))


def _encoded(data: Json) -> bytes:
    """It stops soon after the limit, since data that holds one part many times may have no end in sight."""
    blob = bytearray()
    for part in encoded_parts(data):
        blob += part
        if len(blob) > 2 * MAX_OUTPUT_BYTES:
            raise _too_large(f"more than {2 * MAX_OUTPUT_BYTES // MB}")
    return bytes(blob)


def _value_of(data: Json, blob: bytes) -> Value:
    if len(blob) > MAX_OUTPUT_BYTES:
        raise _too_large(f"{len(blob) / MB:.0f}")
    if blob.count(b"[") + blob.count(b"{") > MAX_NESTING:
        check_nesting(data)
    return Value.kept(blob)


def _too_large(megabytes: str) -> JalonError:
    return JalonError(
        f"a value of {megabytes} MB is over the limit of {MAX_OUTPUT_BYTES // MB} MB: "
        "write it to a file, and pass the path"
    )


class ActivityContext:
    def __init__(self, resources: WorkerResources, envelope: Envelope, execution: str | None) -> None:
        """`execution` is the one that runs this attempt, which after a reset is not the envelope's."""
        self.resources = resources
        self.store = resources.store
        self.run = envelope.run
        self.execution = envelope.execution
        self.outage: str | None = None
        """Why the store cannot be used, while the activity itself waits for it. Heartbeats carry this."""
        self._unsaved: dict[str, bytes] = {}
        self._batch = envelope.batch
        self._batch_saved = False
        self._handed_on = execution != envelope.execution

    def tool_context(self, key: str) -> ToolContext:
        return ToolContext(run_id=self.run.id, idempotency_key=key, deps=self.resources.deps, context=self.run.context)

    def keep(self, data: Json) -> Value:
        """The value of some data, which is in the store by the time that the activity returns."""
        blob = encode(data)
        return self._hold(_value_of(data, blob), blob)

    async def keep_off_loop(self, data: Json) -> Value:
        """`keep`, for data that may be large."""
        if is_light(data):
            return self.keep(data)
        blob = await blocking(_encoded, data)
        return self._hold(await blocking(_value_of, data, blob), blob)

    def _hold(self, value: Value, blob: bytes) -> Value:
        # A large value is put each time, since pruning may have freed it.
        if value.size > INLINE_BYTES or not self.resources.value_cache.is_held(self.run.id, value.digest):
            self._unsaved[value.digest] = blob
        return value

    async def save(self) -> None:
        if self._unsaved or (self._batch and not self._batch_saved):
            await self._commit(lambda: None)

    async def commit(self, change: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Makes a change in the store, in one transaction with the values and the events that are not there yet.

        The first change takes the events even if they are saved, so that it is refused if the run was reset since.
        """
        changed = await self._commit(partial(change, *args, **kwargs))
        self._batch = None
        return changed

    async def _commit(self, change: Callable[[], T]) -> T:
        unsaved, batch = dict(self._unsaved), self._batch

        def together() -> T:
            with self.store.values.putting(self.run.id, unsaved):
                added = self._append(batch) if batch else ()
                changed = change()
            if batch:
                tell(self.store, self.run, batch.listing, added)
            return changed

        changed = await blocking(together)
        self._batch_saved = True
        for digest, blob in unsaved.items():
            self.resources.value_cache.add_blob(digest, blob)
            self.resources.value_cache.add_hold(self.run.id, digest)
            self._unsaved.pop(digest, None)
        return changed

    def _append(self, batch: Batch) -> tuple[JsonObject, ...]:
        try:
            return self.store.journal.append(batch, self.execution)
        except Superseded:
            if self._handed_on:  # the new execution has the events
                return ()
            raise

    async def load(self, value: Value) -> Json:
        return (await self.load_all({"": value}))[""]

    async def load_all(self, values: Mapping[str, Value]) -> dict[str, Json]:
        value_cache = self.resources.value_cache
        digests = {value.digest for value in values.values() if not value.inline}
        blobs = {digest: blob for digest in digests if (blob := self._unsaved.get(digest) or value_cache.blob(digest))}
        if missing := digests - blobs.keys():
            for digest, blob in (await blocking(self.store.values.get, missing)).items():
                value_cache.add_blob(digest, blob)
                blobs[digest] = blob
        if lost := digests - blobs.keys():
            raise JalonError(f"the store has no value {min(lost)}: it was pruned, or restored from an older backup")

        def parsed(read: Callable[[bytes], Json]) -> dict[str, Json]:
            return {name: each.data if each.inline else read(blobs[each.digest]) for name, each in values.items()}

        size = sum(each.size for each in values.values() if not each.inline)
        return parsed(json.loads) if size <= LIGHT_BYTES else await blocking(parsed, decoded)

    async def plan(self, value: Value) -> tuple[Plan, dict[str, Step]]:
        """The plan, and its steps by id."""
        value_cache = self.resources.value_cache
        return value_cache.plan(value.digest) or value_cache.add_plan(
            value.digest, Plan.model_validate(await self.load(value))
        )

    async def state(self, other: str | None = None) -> AnyRunState:
        """The run, or another, as its journal has it. For a `journalled` activity, that is all of its own."""
        run = other or self.run.id
        return await blocking(lambda: AnyRunState(run, map(read_event, self.store.journal.events(run))))

    async def brief(self, value: Value | None) -> AgentSnapshot:
        assert value, "a run that has begun has a brief"
        value_cache = self.resources.value_cache
        return value_cache.brief(value.digest) or value_cache.add_brief(
            value.digest, AgentSnapshot.model_validate(await self.load(value))
        )
