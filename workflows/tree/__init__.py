"""What holds a tree of runs together: children, signals between runs, and the write lock."""
