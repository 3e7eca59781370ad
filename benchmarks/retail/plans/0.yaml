goal: Exchange a keyboard for a clicky one, and a thermostat for one that works with Google Home
gate: first_write
steps:
  - {id: customer, tool: find_user_id_by_name_zip, args: {first_name: Yusuf, last_name: Rossi, zip: "19122"}}
  - {id: order, tool: get_order_details, args: {order_id: "#W2378156"}}
  - id: keyboard
    tool: get_product_details
    args: {product_id: "{{order.items[?name == 'Mechanical Keyboard'] | [0].product_id}}"}
  - id: thermostat
    tool: get_product_details
    args: {product_id: "{{order.items[?name == 'Smart Thermostat'] | [0].product_id}}"}
  - id: exchange
    tool: exchange_delivered_order_items
    when: order.user_id == customer
    args:
      order_id: "{{order.order_id}}"
      item_ids:
        - "{{order.items[?name == 'Mechanical Keyboard'] | [0].item_id}}"
        - "{{order.items[?name == 'Smart Thermostat'] | [0].item_id}}"
      new_item_ids:
        - >-
          {{values(keyboard.variants)[?available && options."switch type" == 'clicky' && options.size == 'full size']
          | [?options.backlight == 'RGB'] || [?options.backlight == 'none'] | [0].item_id}}
        - "{{values(thermostat.variants)[?available && contains(options.compatibility, 'Google')] | [0].item_id}}"
      payment_method_id: "{{order.payment_history[0].payment_method_id}}"
result: "{{exchange.status || 'The order is not yours.'}}"
