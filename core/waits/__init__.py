"""Waiting for the world: for time to pass, for an event, or for a read to give the right answer."""
