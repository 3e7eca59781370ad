"""Plans: their shape, references, validation and order."""
