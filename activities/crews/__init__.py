"""The activities of crews, and of agents that delegate, spawn and talk."""
