"""Everything that asks a model. Only `wire` imports a model library, and only once a model is used."""
