"""Spans, metrics and log lines. Workflows make none, so a replay repeats none."""
