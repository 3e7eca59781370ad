"""Reports, gates and records as lines of styled text. A view reads nothing and prints nothing."""
