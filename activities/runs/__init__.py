"""The activities of a run: starting it, planning it, asking its models and keeping its journal."""
