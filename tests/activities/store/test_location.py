import pytest

from jalon.activities.store.location import describe, locate
from jalon.core.base.errors import JalonError


@pytest.mark.parametrize(
    ("setting", "described"),
    [
        ("/data/runs.db", "SQLite at /data/runs.db"),
        ("sqlite+aiosqlite:////data/runs.db", "SQLite at /data/runs.db"),
        ("postgres://me:s3cret@db/runs", "PostgreSQL at postgresql://me@db/runs"),
        ("postgresql+asyncpg://me:s3cret%40@db:6432/runs", "PostgreSQL at postgresql://me@db:6432/runs"),
        ("postgresql://me:a/s3cret#@db/runs", "PostgreSQL at postgresql://me@db/runs"),
        ("postgresql://me@db/runs?password=s3cret", "PostgreSQL at postgresql://me@db/runs"),
        ("postgresql://me:s3cret,x@one:5433,two/runs", "PostgreSQL at postgresql://me@one,two/runs"),
    ],
)
def test_the_usual_forms_are_read_and_described_without_a_password(setting, described):
    assert describe(locate(setting)) == described


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (":memory:", "in memory"),
        ("sqlite://", "in memory"),
        ("mysql://me:s3cret@db/runs", 'names "mysql"'),
        ("postgresql://me:a@s3cret@db/runs", "%40"),
        ("postgresql://me:s3cret/runs", "cannot be read"),
        ("postgresql://me:s3cret,two/runs", "cannot be read"),
        ("host=db password=s3cret", "cannot be read"),
    ],
)
def test_other_forms_are_refused_without_being_repeated(setting, cause):
    with pytest.raises(JalonError, match=cause) as raised:
        locate(setting)
    assert "s3cret" not in str(raised.value)


def test_each_of_several_hosts_keeps_its_port_and_only_a_primary_will_do():
    options = locate("postgresql://me@one,[::1]:5433/runs?sslmode=require").query
    assert options == {
        "host": "one,::1",
        "port": "5432,5433",
        "sslmode": "require",
        "target_session_attrs": "read-write",
    }
