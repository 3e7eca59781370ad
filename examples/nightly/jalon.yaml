tools: [tools.py]

agents:
  night_watch:
    # No plan gate at this tier, so a quiet night asks nobody. `restart` has confirm=True, and waits at every tier.
    tier: bounded_autonomous
    tools: [probe, restart, file_write]
