"""Two specialists for the fault run's questions. Their calls are in the ledger, so that faults land on them too."""

from benchmarks.faults.ledger import Ledger
from jalon.activities import ToolContext, specialist
from jalon.core import Finding, Question


def _look(ctx: ToolContext, question: Question) -> list[Finding]:
    ledger = Ledger.of(ctx)
    ledger.reach(question.text, "began", "", linger=0.3)
    ledger.note(question.text, "returned")
    return [Finding(kind="fact", statement=f"All is well with {question.text}")]


books = specialist(_look, name="books")
shelves = specialist(_look, name="shelves")
