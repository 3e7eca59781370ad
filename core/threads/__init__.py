"""Conversations: runs of one thread go in order, and each remembers those before it."""
