goal: Exchange a damaged tablet, or else return it and cancel its charger; then return the sneakers
gate: first_write
steps:
  - {id: customer, tool: find_user_id_by_name_zip, args: {first_name: Olivia, last_name: Lopez, zip: "76171"}}
  - {id: user, tool: get_user_details, args: {user_id: "{{customer}}"}}
  - {id: orders, tool: get_order_details, for_each: "{{user.orders}}", args: {order_id: "{{item}}"}}
  - id: delivery
    tool: get_order_details
    args: {order_id: "{{orders[?contains(items[*].name, 'Tablet')] | [0].order_id}}"}
  - id: tablet
    tool: get_item_details
    args: {item_id: "{{delivery.items[?name == 'Tablet'] | [0].item_id}}"}
  - id: exchange
    tool: exchange_delivered_order_items
    when: tablet.available
    args:
      order_id: "{{delivery.order_id}}"
      item_ids: ["{{tablet.item_id}}"]
      new_item_ids: ["{{tablet.item_id}}"]
      payment_method_id: "{{delivery.payment_history[0].payment_method_id}}"
  - id: return
    tool: return_delivered_order_items
    when: "!tablet.available"
    args:
      order_id: "{{delivery.order_id}}"
      item_ids: ["{{tablet.item_id}}"]
      payment_method_id: "{{delivery.payment_history[0].payment_method_id}}"
  - id: charger
    tool: cancel_pending_order
    for_each: "{{orders[?status == 'pending' && items[?contains(name, 'Charger')]]}}"
    when: return
    args: {order_id: "{{item.order_id}}", reason: no longer needed}
  - id: sneakers
    tool: return_delivered_order_items
    depends_on: charger
    for_each: "{{orders[?status == 'delivered' && contains(items[*].name, 'Sneakers')]}}"
    args:
      order_id: "{{item.order_id}}"
      item_ids: "{{item.items[?name == 'Sneakers'].item_id}}"
      payment_method_id: "{{item.payment_history[0].payment_method_id}}"
result: "The tablet's tracking number is {{delivery.fulfillments[0].tracking_id[0]}}."
