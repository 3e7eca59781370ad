goal: Cancel every pending order, return the watch, and say how much comes back
gate: first_write
steps:
  - {id: customer, tool: find_user_id_by_name_zip, args: {first_name: Fatima, last_name: Johnson, zip: "78712"}}
  - {id: user, tool: get_user_details, args: {user_id: "{{customer}}"}}
  - {id: orders, tool: get_order_details, for_each: "{{user.orders}}", args: {order_id: "{{item}}"}}
  - id: cancel
    tool: cancel_pending_order
    for_each: "{{orders[?status == 'pending']}}"
    args: {order_id: "{{item.order_id}}", reason: no longer needed}
  - id: return
    tool: return_delivered_order_items
    for_each: "{{orders[?status == 'delivered' && items[?contains(name, 'Watch')]]}}"
    args:
      order_id: "{{item.order_id}}"
      item_ids: "{{item.items[?contains(name, 'Watch')].item_id}}"
      payment_method_id: "{{item.payment_history[0].payment_method_id}}"
  - id: total
    tool: calculate
    args:
      expression: >-
        {{join(' + ', [cancel[*].payment_history[0].amount, return[].items[?contains(name, 'Watch')].price[]][]
        | [*].to_string(@))}}
result: "{{total}} comes back."
