"""The activities of a run: beginning it, planning it, making its calls and keeping its records."""
