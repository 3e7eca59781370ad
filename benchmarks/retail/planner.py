"""A scripted planner for five tasks. It is a function of its prompt, so it knows no id that it has not been shown."""

import json
import re
from collections.abc import Callable, Iterator

from jalon.core.base.data import Json, JsonObject

Seen = dict[str, list[Json]]
"""The outputs so far, by tool. A `for_each` gives each of its own."""
Call = tuple[str, JsonObject]
Answer = tuple[list[Call], str]

_STEP = re.compile(r"^s\d+: (\w+)\(.*?\) -> (.*)$", re.MULTILINE)
_REQUEST = re.compile(r"^Request:\n(.*)$", re.MULTILINE)


def reply(prompt: str) -> JsonObject:
    """It looks up the customer and their orders, then the products concerned, and then it acts."""
    *_examples, request = _REQUEST.findall(prompt)
    seen: Seen = {}
    for tool, text in _STEP.findall(prompt):
        output = json.loads(text) if text[0] in "[{" else text
        seen.setdefault(tool, []).extend(output if isinstance(output, list) else [output])
    if not seen:
        return {"steps": list(_identify(request)), "continue": True}
    decide, product_names = next(script for topic, script in _SCRIPTS.items() if topic in request)
    orders = seen["get_order_details"]
    if product_names and "get_product_details" not in seen:
        ids = {item["product_id"] for order in orders for item in order["items"] if item["name"] in product_names}
        return {"steps": _steps([("get_product_details", {"product_id": id}) for id in sorted(ids)]), "continue": True}
    on_sale = {
        product["name"]: [variant for variant in product["variants"].values() if variant["available"]]
        for product in seen.get("get_product_details", ())
    }
    named = [order for order in orders if order["order_id"].removeprefix("#") in request]
    calls, answer = decide(named or orders, on_sale)
    return {"steps": _steps(calls), "result": answer}


def _steps(calls: list[Call]) -> list[JsonObject]:
    return [{"tool": tool, "args": args} for tool, args in calls]


def _identify(request: str) -> Iterator[JsonObject]:
    if person := re.match(r"You are (\w+) (\w+)\b.*?zip ?code (\d+)", request):
        args = dict(zip(("first_name", "last_name", "zip"), person.groups(), strict=True))
        yield {"id": "s1", "tool": "find_user_id_by_name_zip", "args": args}
    yield {"id": "s2", "tool": "get_user_details", "args": {"user_id": "{{s1}}" if person else request.split()[2]}}
    yield {"id": "s3", "tool": "get_order_details", "for_each": "{{s2.orders}}", "args": {"order_id": "{{item}}"}}


def _holding(orders: list[JsonObject], status: str, name: str) -> list[tuple[JsonObject, JsonObject]]:
    pairs = ((order, item) for order in orders for item in order["items"])
    return [(order, item) for order, item in pairs if order["status"] == status and name in item["name"]]


def _change(tool: str, order: JsonObject, items: list[JsonObject], new: list[JsonObject] | None = None) -> Call:
    args = {"order_id": order["order_id"], "item_ids": [item["item_id"] for item in items]}
    if new:
        args["new_item_ids"] = [variant["item_id"] for variant in new]
    return tool, args | {"payment_method_id": order["payment_history"][0]["payment_method_id"]}


def _cancel(order: JsonObject) -> Call:
    return "cancel_pending_order", {"order_id": order["order_id"], "reason": "no longer needed"}


def _with(variants: list[JsonObject], *options: str) -> list[JsonObject]:
    return [variant for variant in variants if set(options) <= set(variant["options"].values())]


def _keyboard(orders: list[JsonObject], on_sale: Seen) -> Answer:
    ((order, keyboard),), ((_, thermostat),) = (_holding(orders, "delivered", name) for name in ("Keyb", "Thermo"))
    clicky = _with(on_sale[keyboard["name"]], "clicky", "full size")
    new = [
        (_with(clicky, "RGB") or _with(clicky, "none"))[0],
        _with(on_sale[thermostat["name"]], "Google Assistant")[0],
    ]
    return [_change("exchange_delivered_order_items", order, [keyboard, thermostat], new)], "Both are exchanged."


def _shirts(orders: list[JsonObject], on_sale: Seen) -> Answer:
    new, pending = _with(on_sale["T-Shirt"], "purple", "S", "v-neck", "polyester"), _holding(orders, "pending", "Shirt")
    calls = [_change("modify_pending_order_items", order, [shirt], new[:1]) for order, shirt in pending]
    return calls, f"{len(on_sale['T-Shirt'])} T-shirts are on sale."


def _watch(orders: list[JsonObject], _: Seen) -> Answer:
    pending, ((order, watch),) = [o for o in orders if o["status"] == "pending"], _holding(orders, "delivered", "Watch")
    total = watch["price"] + sum(each["payment_history"][0]["amount"] for each in pending)
    return [*map(_cancel, pending), _change("return_delivered_order_items", order, [watch])], f"{total:.2f} comes back."


def _tablet(orders: list[JsonObject], on_sale: Seen) -> Answer:
    ((order, tablet),) = _holding(orders, "delivered", "Tablet")
    if same := [variant for variant in on_sale["Tablet"] if variant["item_id"] == tablet["item_id"]]:
        calls = [_change("exchange_delivered_order_items", order, [tablet], same)]
    else:
        calls = [_change("return_delivered_order_items", order, [tablet])]
        calls += [_cancel(other) for other, _ in _holding(orders, "pending", "Charger")]
    for other, sneakers in _holding(orders, "delivered", "Sneakers"):
        calls.append(_change("return_delivered_order_items", other, [sneakers]))
    return calls, f"The tablet's tracking number is {order['fulfillments'][0]['tracking_id'][0]}."


def _purifier(orders: list[JsonObject], _: Seen) -> Answer:
    (order,) = orders
    if order["status"] == "pending" and order["payment_history"][0]["payment_method_id"].startswith("gift_card"):
        return [_cancel(order)], "The order is cancelled."
    return [], "A refund would not go to your gift card, so the order stands."


_SCRIPTS: dict[str, tuple[Callable[[list[JsonObject], Seen], Answer], tuple[str, ...]]] = {
    "keyboard": (_keyboard, ("Mechanical Keyboard", "Smart Thermostat")),
    "tshirt": (_shirts, ("T-Shirt",)),
    "watch": (_watch, ()),
    "tablet": (_tablet, ("Tablet",)),
    "purifier": (_purifier, ()),
}
"""By a word of the request: how to decide, and the products to look up first."""
