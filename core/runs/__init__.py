"""A run: its events, the state that they add up to, and the rules that read that state."""
