"""The store: values, the audit journal, claims on writes and the plan cache, on SQLite or PostgreSQL."""
