"""A retry: a new run that goes on from where an ended one stopped."""
