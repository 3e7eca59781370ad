"""Does what the commands declare."""
