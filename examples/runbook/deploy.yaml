goal: Deploy a version to one node, with no request lost
inputs: {node: web-1, version: "2", grace: 3s}
steps:
  - {id: drain, tool: drain, args: {node: "{{input.node}}"}}
  - id: grace
    description: Let the requests under way finish
    tool: sleep
    args: {duration: "{{input.grace}}"}
    depends_on: drain
  - {id: deploy, tool: deploy, args: {node: "{{input.node}}", version: "{{input.version}}"}, depends_on: grace}
  - id: healthy
    tool: get_node
    args: {node: "{{input.node}}"}
    depends_on: deploy
    until: output.healthy && output.version == input.version
    every: 1s
    timeout: 10 min
  - id: checks
    description: The test pipeline calls a webhook when it has tried the node
    tool: wait_for_event
    args: {name: checks, timeout: 2h}
    depends_on: healthy
  - {id: enable, tool: enable, args: {node: "{{input.node}}"}, when: checks.passed}
