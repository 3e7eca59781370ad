"""A question to specialists, and refreshing their stored findings."""
