from sqlalchemy import text

from jalon.activities.store.encoding import Encoding
from jalon.core.reports.updates import Draft
from tests.activities.store.batches import AT, append, told
from tests.support.host import Cipher


def test_only_the_latest_request_writes_the_draft_and_none_once_the_run_has_ended(store, engine):
    store.values.encoding = Encoding(Cipher)
    append(store, told(0, 1))
    store.drafts.begin("run", "lost")
    store.drafts.begin("run", "latest")
    store.drafts.write("run", draft := Draft(request="latest", text="secret\0"))
    store.drafts.write("run", Draft(request="lost", text="late"))
    store.drafts.withdraw("run", "lost")
    assert store.drafts.get("run") == draft
    with engine.connect() as connection:
        assert b"secret" not in bytes(connection.scalar(text("SELECT data FROM jalon_drafts")))

    append(store, told(1, 2), 1, status="completed", ended_at=AT)
    assert store.drafts.get("run") is None
    store.drafts.begin("run", "abandoned")
    store.drafts.write("run", Draft(request="abandoned", text="late"))
    assert store.drafts.get("run") is None
