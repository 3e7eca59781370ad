goal: Settle the accounts
tier: long_autonomous
agents:
  lead: {tools: [pay], allowDelegation: true}
  aide: {tools: [pay, wire]}
tasks:
  first: {agent: lead, description: "Do job {name}-lead."}
  second: {agent: aide, description: "Do job {name}-last.", dependencies: [first]}
