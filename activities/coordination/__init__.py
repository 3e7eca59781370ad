"""Waiting for other runs: for a lock, a `once` key, or a slot of a limited tool."""
