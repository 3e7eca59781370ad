"""The activities of agents that delegate, spawn and talk."""
