"""Who decides: the approvers' keys, who asked for a run, and telling people that a gate waits."""
