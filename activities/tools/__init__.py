"""Tools: how they are declared, gathered and called."""
