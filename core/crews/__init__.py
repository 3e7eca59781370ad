"""Crews: their files, their tasks and how they end."""
