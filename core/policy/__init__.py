"""A policy's rules, and where each value of a run comes from."""
