"""Everything that asks a model. Only `pydantic_ai` imports a model library, and only once a model is used."""
