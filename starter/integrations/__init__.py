"""Jalon's tools for agents of other frameworks. Each framework has a module, which needs the extra of its name."""
