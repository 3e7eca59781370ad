"""Each run's own copy of the shop's database: the published file, and a file of the records that the run changed."""

import json
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Literal

from benchmarks.faults.ledger import Ledger
from jalon.activities import ToolContext, ToolError
from jalon.core.base.data import JsonObject

Table = Literal["users", "orders", "products"]


@cache
def published(data: str) -> dict[Table, dict[str, JsonObject]]:
    return json.loads((Path(data) / "db.json").read_text())


def context_for(data: Path, folder: Path) -> JsonObject:
    """To start a run with. Its changes go in `folder`."""
    return Ledger(folder).context | {"data": str(data.absolute()), "changes": str(folder)}


class Database:
    """As one call sees it. What the call changes in the records that it gets is saved by `commit`, or not at all."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._published = published(ctx.context["data"])
        self._file = Path(ctx.context["changes"]) / f"{ctx.run_id}.json"
        saved = json.loads(self._file.read_text()) if self._file.exists() else {}
        self._own = {table: saved.get(table, {}) for table in self._published}
        self.receipts: JsonObject = saved.get("receipts", {})
        """The result of each write, by its idempotency key."""

    def table(self, table: Table) -> dict[str, JsonObject]:
        """Only to be read."""
        return self._published[table] | self._own[table]

    def whole(self) -> JsonObject:
        return {table: self.table(table) for table in self._published}

    def get(self, table: Table, id: str) -> JsonObject:
        if id not in self._published[table]:
            raise ToolError(f"none of the {table} has the id {id}")
        return self._own[table].setdefault(id, deepcopy(self._published[table][id]))

    def commit(self, result: JsonObject) -> JsonObject:
        ledger, key = Ledger.of(self._ctx), self._ctx.idempotency_key
        name, draft = write_name(self._ctx.run_id, len(self.receipts)), self._file.with_suffix(".draft")
        draft.write_text(json.dumps({**self._own, "receipts": self.receipts | {key: result}}))
        ledger.reach(name, "began", key)
        draft.replace(self._file)
        ledger.reach(name, "acted", key)
        return result


def opened(ctx: ToolContext) -> Database:
    """How every tool begins. The ledger can hold a run here, by its id."""
    Ledger.of(ctx).reach(ctx.run_id, "began", ctx.idempotency_key)
    return Database(ctx)


def write_name(run: str, number: int) -> str:
    """The name by which the ledger knows one of a run's writes."""
    return f"{run}.write-{number}"
