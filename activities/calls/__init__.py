"""The activities that prepare, make and settle tool calls."""
