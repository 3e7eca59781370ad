"""The activities of a crew."""
