"""Durable waits, and the events that end them."""
