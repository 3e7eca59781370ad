"""The built-in file tools."""
