"""One activity's view of its run: the values that it reads and keeps, the plan, and the journal."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import ParamSpec, TypeVar

from ..core.contracts.operations import Brief
from ..core.contracts.workflows import RunRef
from ..core.data import Json
from ..core.documents import check_nesting
from ..core.errors import JalonError
from ..core.limits import INLINE_BYTES, MAX_NESTING, MAX_OUTPUT_BYTES, MB
from ..core.plans.plan import Plan, Step
from ..core.runs.events import read_event
from ..core.runs.state import RunState
from ..core.values import Value, encode
from .site import Site
from .tools.context import ToolContext
from .tools.threads import in_thread

P = ParamSpec("P")
T = TypeVar("T")


async def blocking(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Makes a call that waits, such as any of the store's, off the event loop."""
    return await in_thread(partial(function, *args, **kwargs))


class Job:
    def __init__(self, site: Site, run: RunRef) -> None:
        self.site = site
        self.store = site.store
        self.run = run
        self.outage: str | None = None
        """Why the store cannot be used, while the activity itself waits for it. Heartbeats carry this."""
        self._unsaved: dict[str, bytes] = {}

    def context(self, key: str) -> ToolContext:
        return ToolContext(run_id=self.run.id, idempotency_key=key, deps=self.site.deps, context=self.run.context)

    def keep(self, data: Json) -> Value:
        """The value of some data, which is in the store by the time that the activity returns."""
        blob = encode(data)
        if len(blob) > MAX_OUTPUT_BYTES:
            raise JalonError(
                f"a value of {len(blob) / MB:.0f} MB is over the limit of {MAX_OUTPUT_BYTES // MB} MB: "
                "write it to a file, and pass the path"
            )
        if blob.count(b"[") + blob.count(b"{") > MAX_NESTING:
            check_nesting(data)
        value = Value.kept(blob)
        # A large value is put each time, so that pruning knows every run that holds it.
        if value.size > INLINE_BYTES or self.site.shelf.blob(value.digest) is None:
            self._unsaved[value.digest] = blob
        return value

    async def save(self) -> None:
        if unsaved := dict(self._unsaved):
            await blocking(self.store.values.put, self.run.id, unsaved)
            for digest, blob in unsaved.items():
                self.site.shelf.add_blob(digest, blob)
                self._unsaved.pop(digest, None)

    async def load(self, value: Value) -> Json:
        return (await self.load_all({"": value}))[""]

    async def load_all(self, values: Mapping[str, Value]) -> dict[str, Json]:
        shelf = self.site.shelf
        digests = {value.digest for value in values.values() if not value.inline}
        blobs = {digest: blob for digest in digests if (blob := self._unsaved.get(digest) or shelf.blob(digest))}
        if missing := digests - blobs.keys():
            for digest, blob in (await blocking(self.store.values.get, missing)).items():
                shelf.add_blob(digest, blob)
                blobs[digest] = blob
        if lost := digests - blobs.keys():
            raise JalonError(f"the store has no value {min(lost)}: it was pruned, or restored from an older backup")
        return {name: each.data if each.inline else json.loads(blobs[each.digest]) for name, each in values.items()}

    async def plan(self, value: Value) -> tuple[Plan, dict[str, Step]]:
        """The plan, and its steps by id."""
        shelf = self.site.shelf
        return shelf.plan(value.digest) or shelf.add_plan(value.digest, Plan.model_validate(await self.load(value)))

    async def state(self, other: str | None = None) -> RunState:
        """The run, or another, as its journal has it. For a `journalled` operation, that is all of its own."""
        run = other or self.run.id
        return await blocking(lambda: RunState(run, map(read_event, self.store.journal.events(run))))

    async def brief(self, value: Value | None) -> Brief:
        assert value, "a run that has begun has a brief"
        return Brief.model_validate(await self.load(value))
