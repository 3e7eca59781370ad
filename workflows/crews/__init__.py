"""Crews, and what holds a tree of runs together."""
