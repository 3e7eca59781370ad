"""Reads the `store:` setting. No message here repeats it, since it may hold a password."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from ...core.base.errors import JalonError

_FORMS = "write a file's path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
_NOT_A_PATH = re.compile(r"://|^postgres(ql)?:|\b(password|dbname)\s*=", re.IGNORECASE)
_HOST = r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d+))?"
_SEVERAL_HOSTS = re.compile(rf"[^:]+://(?:[^@]*@)?(?P<hosts>{_HOST}(?:,{_HOST})+)(?:[/?][^@]*)?")


def locate(setting: str) -> URL:
    if not _NOT_A_PATH.search(setting):
        return _sqlite(setting)
    try:
        url = _parse(setting)
    except (ArgumentError, ValueError):
        raise JalonError(f"`store:` cannot be read as a URL: {_FORMS}") from None
    backend = url.get_backend_name().lower()
    if backend == "sqlite":
        return _sqlite(url.database)
    if backend not in ("postgres", "postgresql"):
        raise JalonError(f'`store:` names "{backend}", and the store runs on SQLite or PostgreSQL: {_FORMS}')
    if "@" in f"{url.host}{url.database}":  # the rest of the password would be shown as the host
        raise JalonError('`store:` has more than one "@": in a password, write it as %40')
    return url.set(drivername="postgresql+psycopg")


def _parse(setting: str) -> URL:
    """SQLAlchemy takes libpq's list of hosts only as options."""
    if not (several := _SEVERAL_HOSTS.fullmatch(setting)):
        return make_url(setting)
    url = make_url(setting[: several.start("hosts")] + setting[several.end("hosts") :])
    hosts = re.findall(_HOST, several["hosts"])
    listed = {
        "host": ",".join(address or name for address, name, _ in hosts),
        "port": ",".join(port or "5432" for *_, port in hosts),
    }
    # A standby takes no write, and may not have the latest claims.
    return url.set(query={"target_session_attrs": "read-write", **url.query, **listed})


def _sqlite(path: str | None) -> URL:
    if not path or path == ":memory:":
        raise JalonError(f"`store:` names a database in memory, which would not outlive a restart: {_FORMS}")
    return URL.create("sqlite", database=str(Path(path).expanduser().absolute()))


def describe(url: URL) -> str:
    if url.drivername == "sqlite":
        return f"SQLite at {url.database}"
    hosts = url.host or ",".join(url.normalized_query.get("host", ()))
    return f"PostgreSQL at {URL.create('postgresql', url.username, None, hosts, url.port, url.database)}"
