goal: Refund part of an order, and tell the customer

# Defaults. Override one with --input order=1043.
inputs:
  order: "1042"
  amount: 2.50

steps:
  # These two reads need nothing from each other, so they run side by side.
  - id: order
    tool: get_order
    args: {order_id: "{{input.order}}"}
  - id: earlier
    tool: list_refunds
    args: {order_id: "{{input.order}}"}

  # Writes run one at a time, and only once the plan is approved.
  - id: refund
    tool: refund_order
    args: {order_id: "{{order.id}}", amount: "{{input.amount}}"}
    depends_on: [earlier]
  - id: message
    tool: send_message
    args:
      to: "{{order.email}}"
      text: "Hello {{order.customer}}, we have refunded {{refund.amount}} EUR on your {{order.item}}."

result:
  refund: "{{refund}}"
  earlier_refunds: "{{length(earlier)}}"
  message: "{{message.text}}"
