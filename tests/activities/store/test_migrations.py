"""The index of gates takes in what was waiting in a released store."""

import json

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from jalon.activities.store import migrations, schema
from jalon.activities.store.store import Store
from tests.activities.store.test_gates import AT, opened


def test_gates_that_were_open_and_calls_that_were_skipped_are_found(tmp_path):
    def approved(gate, *skip):
        return {"type": "decided", "at": AT, "decision": {"signal": "approve", "gate": gate, "skip": skip}}

    closed = {"type": "gate_closed", "at": AT, "gate": "b", "how": "withdrawn"}
    journals = {
        "waiting": ([opened("a"), approved("a"), opened("b"), closed, opened("ann")], ["confirm"]),
        "skipping": ([opened("a"), approved("a", "pay")], []),
    }
    engine = create_engine(f"sqlite:///{tmp_path / 'jalon.db'}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection, "version_table": schema.VERSION_TABLE})
        config.set_main_option("script_location", migrations.__path__[0])
        command.upgrade(config, "0001")
        for run, (events, gates) in journals.items():
            listing = {"id": run, "request": "Pay them", "status": "waiting", "started_at": AT, "gates": gates}
            row = (run, json.dumps(listing), len(events))
            connection.exec_driver_sql(
                "INSERT INTO jalon_runs VALUES (?, '', '', 0, 0, ?, NULL, 'waiting', 0, NULL, 0, ?, '', '', '')", row
            )
            for number, event in enumerate(events):
                row = (run, number, number, schema.as_text(event))
                connection.exec_driver_sql("INSERT INTO jalon_entries VALUES (?, ?, ?, ?, '', '', '', '')", row)
    engine.dispose()

    store = Store(None, tmp_path)
    (gate,) = store.gates.listings()
    assert (gate.run, gate.id, gate.request, gate.summary, gate.writes) == ("waiting", "ann", "Pay them", "Pay ann", 1)
    assert {each.id: each.skipped for each in store.journal.listings()} == {"waiting": False, "skipping": True}
    store.close()
