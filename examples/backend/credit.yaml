goal: Add credit to a customer's account

steps:
  - id: credit
    tool: add_credit
    args: {account: "{{input.account}}", cents: "{{input.cents}}"}
  - id: balance
    tool: get_balance
    args: {account: "{{input.account}}"}
    depends_on: [credit]

result:
  credit: "{{credit}}"
  balance: "{{balance}}"
