"""`jalon.Run`: one agent and one request."""
