# A plan file needs no model. To start from a sentence, name one here or pass --model.
# model: ollama:smollm3

tools: [tools.py, specialists.py]
demo: true  # Marks what `jalon ask` says as demonstration data. Remove it once the data is real.

agents:
  support:
    role: Order desk of a small shop
    instructions: policy.md
    planning: always
    answer: true  # Whoever asks in words gets words, written once the work is done.
    gate: first_write  # Make the reads first, so that the gate shows real names and amounts.
