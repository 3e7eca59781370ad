tools: [tools.py]

agents:
  operator:
    tools: [get_node, drain, deploy, enable, sleep, wait_for_event]
