"""Deterministic workflows that drive the core and call activities by name."""
