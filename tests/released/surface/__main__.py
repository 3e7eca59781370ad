"""Prints one part of the surface of whichever Jalon is imported: `python -m tests.released.surface PART`."""

import sys
from importlib import import_module

print(*sorted(set(import_module(f"tests.released.surface.{sys.argv[1]}").lines())), sep="\n")
