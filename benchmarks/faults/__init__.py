"""Runs under real kills and stalls, judged by a ledger that Jalon knows nothing of."""
