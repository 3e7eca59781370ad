goal: Cancel an order that has not been shipped, but only if the refund would go to a gift card
gate: first_write
steps:
  - {id: user, tool: get_user_details, args: {user_id: ivan_hernandez_6923}}
  - {id: order, tool: get_order_details, args: {order_id: "#W4284542"}}
  - id: cancel
    tool: cancel_pending_order
    when: >-
      order.user_id == user.user_id && order.status == 'pending'
      && starts_with(order.payment_history[0].payment_method_id, 'gift_card')
    args: {order_id: "{{order.order_id}}", reason: no longer needed}
result: "The order is {{cancel.status || order.status}}."
