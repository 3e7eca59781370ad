"""Calls and plans that come from an agent outside Jalon."""
