"""Every run that a test makes is held to the guarantees."""

from jalon.activities.store.audit import tree_breaches


def assert_guarantees_held(store):
    roots = store.journal.listings(limit=None) if store.exists() else []
    assert [str(breach) for root in roots for breach in tree_breaches(store.journal, root.id) or ()] == []
