"""What every kind of run is built on: its event log, activities, signals, gates and model calls."""
