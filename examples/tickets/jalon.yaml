tools: [tools.py]

policy:
  lock_tier: true
  untrusted: ask  # A person sees any write that a ticket's text had a say in.
  rules:
    - {name: small credits, tool: credit, when: "sum(calls[*].eur) <= 20", then: allow}
    - {name: large credits, tool: credit, when: "args.eur <= 200", then: ask}
    - {name: finance, tool: credit, then: deny, reason: Finance handles credits over 200 EUR}
    - {name: mail, tool: send_mail, then: allow}  # This does not waive an untrusted address.
