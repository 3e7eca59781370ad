"""The tree of runs that an agent makes by delegating and spawning."""
