"""What every activity runs on: its context, the worker's resources, heartbeats and failures."""
