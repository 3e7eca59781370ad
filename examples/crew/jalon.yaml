# The crew uses only the built-in file tools, so a model is all that this project needs.
model: ${JALON_MODEL:-ollama:smollm3}
