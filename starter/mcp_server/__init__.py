"""Jalon as an MCP server: an agent's tools, served to a client that brings its own model."""
