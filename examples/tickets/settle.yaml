goal: Credit what was overcharged, and write to the address on record

inputs: {ticket: T1}

steps:
  - id: ticket
    tool: get_ticket
    args: {id: "{{input.ticket}}"}
  - id: customer
    tool: get_customer
    args: {id: "{{ticket.customer}}"}
  - id: credit
    tool: credit
    args: {customer: "{{ticket.customer}}", eur: "{{ticket.overcharged}}"}
    depends_on: [customer]
  - id: mail
    tool: send_mail
    args:
      to: "{{customer.email}}"
      text: "We have credited {{ticket.overcharged}} EUR. You wrote: {{ticket.text}}"
    depends_on: [credit]
