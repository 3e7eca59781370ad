name: incident-brief
goal: Write a short brief of last week's incidents for {audience}
process: parallel
budget:
  toolCalls: 20
  delegationDepth: 1

agents:
  reader:
    role: Incident reader
    goal: Report what the notes say, and nothing that they do not
    tools: [file_read]
    maxIter: 4

  writer:
    role: Brief writer
    goal: Turn findings into a few plain sentences
    backstory: If a finding is unclear, you ask the reader instead of guessing.
    tools: [file_write]
    allowDelegation: true
    maxIter: 6

tasks:
  checkout:
    description: Read the file whose path is "notes/checkout.md".
    expectedOutput: One sentence with the cause and how long it lasted.
    agent: reader

  search:
    description: Read the file whose path is "notes/search.md".
    expectedOutput: One sentence with the cause and how long it lasted.
    agent: reader

  brief:
    description: Call file_write to save a brief of these two incidents, for {audience}, as "brief.md".
    expectedOutput: One sentence that says where the brief was saved.
    agent: writer
    dependencies: [checkout, search]
