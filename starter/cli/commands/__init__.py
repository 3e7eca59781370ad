"""Declares each command with its flags and its help. What takes more than a few lines is in `actions`."""
