"""What a worker does for an agent outside Jalon."""
