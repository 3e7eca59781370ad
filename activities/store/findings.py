"""Where specialists' findings are kept, with a note of their latest calls."""

import time
from collections import defaultdict
from uuid import uuid4

from sqlalchemy import select

from ...core.specialists.calls import SpecialistCall
from ...core.specialists.findings import FindingSet
from .database import Database
from .schema import findings, specialist_calls

CALLS_KEPT = 200
"""Of each specialist."""


class FindingStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, agent: str) -> FindingSet | None:
        with self._database.read() as connection:
            text = connection.scalar(select(findings.c.harvest).where(findings.c.agent == agent))
        return FindingSet.model_validate(self._database.encoding.load(text)) if text else None

    def all(self) -> dict[str, FindingSet]:
        with self._database.read() as connection:
            rows = connection.execute(select(findings.c.agent, findings.c.harvest))
            return {agent: FindingSet.model_validate(self._database.encoding.load(text)) for agent, text in rows}

    def calls(self) -> dict[str, list[SpecialistCall]]:
        """By specialist, newest first."""
        table, calls = specialist_calls, defaultdict[str, list[SpecialistCall]](list)
        with self._database.read() as connection:
            for agent, text in connection.execute(select(table.c.agent, table.c.hearing).order_by(table.c.at.desc())):
                calls[agent].append(SpecialistCall.model_validate(self._database.encoding.load(text)))
        return dict(calls)

    def note(self, call: SpecialistCall, harvest: FindingSet | None = None) -> None:
        """Notes a call, and keeps its harvest unless a call that began later has left one."""
        table, own = specialist_calls, specialist_calls.c.agent == call.agent
        latest = select(table.c.id).where(own).order_by(table.c.at.desc()).limit(CALLS_KEPT)
        row = {
            "id": uuid4().hex,
            "agent": call.agent,
            "at": time.time(),
            "hearing": self._database.encoding.dump(call.model_dump()),
        }
        text = harvest and self._database.encoding.dump(harvest.model_dump(mode="json"))
        with self._database.write(f"findings {call.agent}") as connection:
            connection.execute(table.insert(), row)
            connection.execute(table.delete().where(own, table.c.id.not_in(latest)))
            if harvest:
                at = harvest.computed_at.timestamp()
                connection.execute(findings.delete().where(findings.c.agent == call.agent, findings.c.at <= at))
                connection.execute(
                    self._database.insert_new(findings), {"agent": call.agent, "at": at, "harvest": text}
                )
