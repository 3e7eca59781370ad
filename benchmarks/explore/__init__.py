"""An exhaustive search of the write protocol, on the real settling code and the real store."""
