"""Panels of specialists: whom to ask, what they found, and what may be said of it."""
