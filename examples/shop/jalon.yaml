# A plan file needs no model. To start from a sentence, name one here or pass --model.
# model: ollama:qwen3

tools: [tools.py]

agents:
  support:
    role: Order desk of a small shop
    instructions: policy.md
    planning: always
