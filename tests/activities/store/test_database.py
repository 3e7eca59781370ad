import signal
import subprocess
import sys
from contextlib import closing

import pytest
from alembic import op
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from jalon.activities.store import schema
from jalon.activities.store.store import Store, StoreUnavailable
from jalon.core.base.errors import JalonError
from tests.activities.store.batches import append, race, told, verify
from tests.support.postgres import Server

WORKER = """
import os, pathlib, sys, alembic.command
from jalon.activities.store.store import Store
store = Store(sys.argv[1], pathlib.Path(sys.argv[2]))
print("ready", flush=True)
sys.stdin.read()
won = store.claims.claim("key", run="run", attempt=1, fingerprint="f", owner="o", position=0) is None
print(store.id, won, flush=True)
os.kill(os.getpid(), 9)
"""


def test_processes_that_start_together_migrate_once_and_what_they_wrote_survives_a_kill(url, store, tmp_path):
    command = [sys.executable, "-c", WORKER, url, tmp_path]
    workers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for worker in workers:
        assert worker.stdout.readline() == "ready\n"
    said = race(*(worker.communicate for worker in workers))
    assert {worker.returncode for worker in workers} == {-signal.SIGKILL}
    assert sorted(output for output, _ in said) == [f"{store.id} {won}\n" for won in (False, False, True)]
    assert store.claims.get("key").state == "running"


def test_a_migration_that_dies_midway_leaves_nothing(store, engine, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(op, "create_index", None)
        store.open()
    assert inspect(engine).get_table_names() == []
    assert append(store, told(0, 1)) == 1


def test_the_migrations_make_exactly_the_schema_beside_a_hosts_own(store, engine, sql):
    sql("CREATE TABLE alembic_version (version_num TEXT)", "INSERT INTO alembic_version VALUES ('theirs')")
    store.open()
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        differences = compare_metadata(context, schema.metadata)
    assert [(change, table.name) for change, table in differences] == [("remove_table", "alembic_version")]
    for name, table in schema.metadata.tables.items():
        assert inspect(engine).get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()


def test_a_store_from_a_newer_version_is_refused(connect, sql):
    connect().open()
    sql("UPDATE jalon_version SET version_num = '9999'")
    with pytest.raises(JalonError, match=r"newer Jalon: its schema is 9999.*Upgrade Jalon") as raised:
        connect().open()
    assert not isinstance(raised.value, StoreUnavailable)


def test_an_outage_is_named_without_the_password_and_the_same_store_recovers(tmp_path):
    with Server() as server:
        url = server.url().replace("@", ":s3cret@")
        with closing(Store(url, tmp_path)) as store, closing(Store(url, tmp_path)) as unopened:
            append(store, told(0, 2))
            server.stop()
            for call in (unopened.open, lambda: append(store, told(2, 4), 2), lambda: store.claims.get("key")):
                with pytest.raises(StoreUnavailable, match=f"PostgreSQL at .*{server.port}") as raised:
                    call()
                assert "s3cret" not in str(raised.value)
            server.start()
            assert append(store, told(2, 4), 2) == 4
            assert verify(unopened).entries == 4


def test_a_database_that_stays_locked_is_unavailable_until_it_is_let_go(connect, engine, monkeypatch):
    connect().open()
    monkeypatch.setattr("jalon.activities.store.database.PATIENCE_SECONDS", 0.1)
    store = connect()
    with engine.begin() as other:
        other.exec_driver_sql("BEGIN IMMEDIATE" if engine.name == "sqlite" else "LOCK TABLE jalon_runs")
        with pytest.raises(StoreUnavailable, match="lock"):
            append(store, told(0, 1))
    monkeypatch.undo()
    assert append(store, told(0, 1)) == 1


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes\n" * 100)
    with pytest.raises(StoreUnavailable, match=r"notes\.txt.*not a database"):
        Store(str(notes), tmp_path).open()
    assert notes.read_text() == "my notes\n" * 100


def test_nothing_is_made_before_first_use(tmp_path):
    with closing(Store(None, tmp_path / "what? 100% é")) as store:
        assert not store.exists()
        assert list(tmp_path.iterdir()) == []
        store.open()
        assert store.exists()
