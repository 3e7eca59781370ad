"""What a worker does for the runs of a conversation."""
