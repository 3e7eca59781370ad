goal: Count the T-shirts on sale, and change every pending one to a small purple polyester v-neck
gate: first_write
steps:
  - {id: customer, tool: find_user_id_by_name_zip, args: {first_name: Yusuf, last_name: Rossi, zip: "19122"}}
  - {id: user, tool: get_user_details, args: {user_id: "{{customer}}"}}
  - {id: orders, tool: get_order_details, for_each: "{{user.orders}}", args: {order_id: "{{item}}"}}
  - id: shirt
    tool: get_product_details
    args: {product_id: "{{orders[].items[] | [?name == 'T-Shirt'] | [0].product_id}}"}
  - id: modify
    tool: modify_pending_order_items
    for_each: "{{orders[?status == 'pending' && contains(items[*].name, 'T-Shirt')]}}"
    args:
      order_id: "{{item.order_id}}"
      item_ids: "{{item.items[?name == 'T-Shirt'].item_id}}"
      new_item_ids:
        - >-
          {{values(shirt.variants)[?available && options.color == 'purple' && options.size == 'S'
          && options.style == 'v-neck' && options.material == 'polyester'] | [0].item_id}}
      payment_method_id: "{{item.payment_history[0].payment_method_id}}"
result: "{{length(values(shirt.variants)[?available])}} T-shirts are on sale."
