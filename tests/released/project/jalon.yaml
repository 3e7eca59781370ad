tools: [tools.py]

agents:
  clerk:
    tools: [echo, missing, pay, wire, send, ask_user]
