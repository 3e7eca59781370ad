"""What holds across runs: `once` keys, locks, and the limits on a tool's calls."""
