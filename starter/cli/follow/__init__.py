"""Following a run in the terminal: its progress, and prompts at its gates."""
