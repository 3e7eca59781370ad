"""Tools that were written for another framework."""
