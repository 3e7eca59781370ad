"""The activity with which a run takes its place in a conversation."""

from .activities import ActivitySpec, Events, Nothing

JOIN_THREAD = ActivitySpec("jalon.join_thread", Nothing, Events, attempts=0, journalled=True, abandonable=True)
"""Temporal's retries do its waiting."""
