"""Crews, and the tree of runs that any agent makes by delegating and spawning."""
