goal: Pay someone
inputs:
  who: plan-file
steps:
  - {id: who, tool: echo, args: {value: "{{input.who}}"}}
  - {id: pay, tool: pay, args: {to: "{{who}}"}}
