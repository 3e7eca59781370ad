"""Starting a run from the journal of one that has ended."""
