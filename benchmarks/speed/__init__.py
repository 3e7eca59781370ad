"""Jalon's speed, beside a bare Temporal workflow, LangGraph and DBOS."""
