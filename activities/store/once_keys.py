"""`once` keys, each held by one claim. A key whose write is done needs neither that claim nor its run's journal."""

from sqlalchemy import Connection, RowMapping, bindparam, select

from ...core.base.data import Frozen, JsonObject
from ...core.base.values import Value
from ...core.contracts.calls import undo_key
from .database import Database
from .schema import claims, once_keys

_named = once_keys.c.digest == bindparam("of_digest")
_its_claim = claims.c.key == once_keys.c.claim

_GET = select(once_keys).where(_named)
_INSERT = once_keys.insert()
_UPDATE = once_keys.update().where(_named)
_DONE = once_keys.update().where(
    once_keys.c.claim == bindparam("of_claim"), once_keys.c.fingerprint == bindparam("of_fingerprint")
)
_UNDONE = once_keys.delete().where(once_keys.c.undo == bindparam("of_undo"))
_FREE = once_keys.delete().where(
    _named,
    ~once_keys.c.done,
    once_keys.c.claim == bindparam("of_claim"),
    ~select(claims.c.key).where(_its_claim, claims.c.attempt > bindparam("of_attempt")).exists(),
)


class OnceKey(Frozen):
    run: str
    claim: str
    undo: str
    """The key that a claim on its undo has."""
    fingerprint: str
    done: bool = False
    result: str | None = None
    """Its digest among the values."""
    size: int | None = None

    @property
    def output(self) -> Value | None:
        return Value(digest=self.result, size=self.size or 0) if self.result else None


class OnceKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, digest: str) -> OnceKey | None:
        with self._database.read() as connection:
            row = connection.execute(_GET, {"of_digest": digest}).mappings().first()
        return OnceKey.model_validate(dict(row)) if row else None

    def hold(self, digest: str, *, run: str, claim: str, first_key: str, fingerprint: str) -> None:
        held = {"run": run, "claim": claim, "undo": undo_key(first_key), "fingerprint": fingerprint}
        with self._database.write(key_lock(digest)) as connection:
            if not connection.execute(_UPDATE, {"of_digest": digest, **held}).rowcount:
                connection.execute(_INSERT, {"digest": digest, "done": False, **held})

    def free(self, digest: str, claim: str, attempt: int) -> None:
        """That attempt came to nothing. If the write has been tried again since, the key stays held."""
        with self._database.write(key_lock(digest)) as connection:
            connection.execute(_FREE, {"of_digest": digest, "of_claim": claim, "of_attempt": attempt})


def key_lock(digest: str) -> str:
    return f" once {digest}"


def claim_done(connection: Connection, claim: RowMapping, status: JsonObject) -> None:
    """A write that is done keeps its key for good, and an undo that is done frees it."""
    if claim["key"].endswith(undo_key("")):
        connection.execute(_UNDONE, {"of_undo": claim["key"]})
        return
    output: JsonObject = status.get("outcome", {}).get("output") or {}
    done = {"done": True, "result": output.get("digest"), "size": output.get("size")}
    connection.execute(_DONE, {"of_claim": claim["key"], "of_fingerprint": claim["fingerprint"], **done})
