"""The shop's tools. They hold the rules of its policy, and every write can be checked by its key."""

import re
from decimal import Decimal
from typing import Literal, TypeVar

from benchmarks.retail.database import Database, opened
from benchmarks.retail.records import Order, Product, Transfer, User, Variant
from jalon.activities import ToolContext, ToolError, tool
from jalon.core.base.data import JsonObject

T = TypeVar("T")

_TERM = r"[+-]?\d+(?:\.\d+)?"


@tool(read_only=True)
def find_user_id_by_email(ctx: ToolContext, email: str) -> str:
    """Identify a customer by their e-mail address."""
    users = opened(ctx).table("users")
    return _found([id for id, user in users.items() if user["email"].lower() == email.lower()], "customer")


@tool(read_only=True)
def find_user_id_by_name_zip(ctx: ToolContext, first_name: str, last_name: str, zip: str) -> str:
    """Identify a customer by their name and zip code."""
    name, users = {"first_name": first_name, "last_name": last_name}, opened(ctx).table("users")
    return _found([id for id, u in users.items() if (u["name"], u["address"]["zip"]) == (name, zip)], "customer")


@tool(read_only=True)
def get_user_details(ctx: ToolContext, user_id: str) -> User:
    """A customer's address, payment methods and order ids."""
    return opened(ctx).get("users", user_id)


@tool(read_only=True)
def get_order_details(ctx: ToolContext, order_id: str) -> Order:
    """An order's status, items, fulfillments and payment history. An order's id starts with "#"."""
    return opened(ctx).get("orders", order_id)


@tool(read_only=True)
def get_product_details(ctx: ToolContext, product_id: str) -> Product:
    """A product's variants by item id, each with its options, price and availability."""
    return opened(ctx).get("products", product_id)


@tool(read_only=True)
def get_item_details(ctx: ToolContext, item_id: str) -> Variant:
    """One variant of a product."""
    products = opened(ctx).table("products").values()
    return _found([each["variants"][item_id] for each in products if item_id in each["variants"]], "item")


@tool(read_only=True)
def calculate(expression: str) -> float:
    """Add and subtract amounts, as in "12.50 + 3 - 0.99"."""
    terms = re.findall(_TERM, written := expression.replace(" ", ""))
    if "".join(terms) != written:
        raise ToolError("write only numbers, + and -")
    return float(sum(map(Decimal, terms)))


@tool
def cancel_pending_order(
    ctx: ToolContext, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]
) -> Order:
    """Cancel a whole order, and refund it to the way that it was paid."""
    db, order = _order(ctx, order_id, "pending")
    for payment in list(order["payment_history"]):
        sign = -1 if payment["transaction_type"] == "payment" else 1
        _charge(db, order, payment["payment_method_id"], sign * payment["amount"])
    order.update(status="cancelled", cancel_reason=reason)
    return db.commit(order)


@tool
def modify_pending_order_items(
    ctx: ToolContext, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> Order:
    """Swap items for other variants of the same products, and settle the difference. Once for an order."""
    db, order = _order(ctx, order_id, "pending")
    swaps, difference = _swaps(db, order, item_ids, new_item_ids)
    _charge(db, order, payment_method_id, difference)
    for item, variant in swaps:
        item.update({field: variant[field] for field in ("item_id", "price", "options")})
    order["status"] = "pending (items modified)"
    return db.commit(order)


@tool
def modify_pending_order_address(
    ctx: ToolContext, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> Order:
    """Change where an order is to be sent."""
    db, order = _order(ctx, order_id, "pending")
    order["address"].update(address1=address1, address2=address2, city=city, state=state, country=country, zip=zip)
    return db.commit(order)


@tool
def modify_pending_order_payment(ctx: ToolContext, order_id: str, payment_method_id: str) -> Order:
    """Pay for a whole order in another way, and refund the way that it was paid."""
    db, order = _order(ctx, order_id, "pending")
    paid = _payment(order)
    if payment_method_id == paid["payment_method_id"]:
        raise ToolError("the order is paid that way already")
    _charge(db, order, payment_method_id, paid["amount"])
    _charge(db, order, paid["payment_method_id"], -paid["amount"])
    return db.commit(order)


@tool
def modify_user_address(
    ctx: ToolContext, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> User:
    """Change a customer's default address."""
    user = (db := opened(ctx)).get("users", user_id)
    user["address"].update(address1=address1, address2=address2, city=city, state=state, country=country, zip=zip)
    return db.commit(user)


@tool
def return_delivered_order_items(ctx: ToolContext, order_id: str, item_ids: list[str], payment_method_id: str) -> Order:
    """Ask for items to be taken back. The refund goes to the way that the order was paid, or to a gift card."""
    db, order = _order(ctx, order_id, "delivered")
    original = order["payment_history"][0]["payment_method_id"]
    if _method(db, order, payment_method_id, 0)["source"] != "gift_card" and payment_method_id != original:
        raise ToolError("a refund goes to the original payment method or to a gift card")
    _items(order, item_ids)
    order.update(status="return requested", return_items=sorted(item_ids), return_payment_method_id=payment_method_id)
    return db.commit(order)


@tool
def exchange_delivered_order_items(
    ctx: ToolContext, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> Order:
    """Ask for items to be exchanged for other variants of the same products. Once for an order."""
    db, order = _order(ctx, order_id, "delivered")
    _, difference = _swaps(db, order, item_ids, new_item_ids)
    _method(db, order, payment_method_id, difference)
    order.update(status="exchange requested", exchange_items=sorted(item_ids), exchange_new_items=sorted(new_item_ids))
    order.update(exchange_payment_method_id=payment_method_id, exchange_price_difference=difference)
    return db.commit(order)


@tool
def transfer_to_human_agents(ctx: ToolContext, summary: str) -> Transfer:
    """Hand the customer over to a person, if no other tool can do what they ask."""
    return opened(ctx).commit({"transferred": summary})


@cancel_pending_order.check
@modify_pending_order_items.check
@modify_pending_order_address.check
@modify_pending_order_payment.check
@modify_user_address.check
@return_delivered_order_items.check
@exchange_delivered_order_items.check
@transfer_to_human_agents.check
def _(ctx: ToolContext) -> JsonObject | None:
    return Database(ctx).receipts.get(ctx.idempotency_key)


@cancel_pending_order.preview
def _(ctx: ToolContext, order_id: str) -> str:
    order = Database(ctx).get("orders", order_id)
    return f"Cancel {_names(order['items'])}, and refund {_payment(order)['amount']:.2f}"


@modify_pending_order_items.preview
@exchange_delivered_order_items.preview
def _(ctx: ToolContext, order_id: str, item_ids: list[str], new_item_ids: list[str]) -> str:
    swaps, difference = _swaps(db := Database(ctx), db.get("orders", order_id), item_ids, new_item_ids)
    changes = "; ".join(f"{item['name']} to {', '.join(variant['options'].values())}" for item, variant in swaps)
    return f"Change {changes}, and {'charge' if difference > 0 else 'refund'} {abs(difference):.2f}"


@modify_pending_order_address.preview
def _(ctx: ToolContext, order_id: str, address1: str, city: str) -> str:
    old = Database(ctx).get("orders", order_id)["address"]
    return f"Send the order to {address1}, {city} instead of {old['address1']}, {old['city']}"


@modify_pending_order_payment.preview
def _(ctx: ToolContext, order_id: str, payment_method_id: str) -> str:
    paid = _payment(Database(ctx).get("orders", order_id))
    return f"Charge {paid['amount']:.2f} to {payment_method_id}, and refund it to {paid['payment_method_id']}"


@modify_user_address.preview
def _(ctx: ToolContext, user_id: str, address1: str, city: str) -> str:
    old = Database(ctx).get("users", user_id)["address"]
    return f"Move the customer from {old['address1']}, {old['city']} to {address1}, {city}"


@return_delivered_order_items.preview
def _(ctx: ToolContext, order_id: str, item_ids: list[str]) -> str:
    items = _items(Database(ctx).get("orders", order_id), item_ids)
    return f"Take back {_names(items)}, for a refund of {sum(item['price'] for item in items):.2f}"


@transfer_to_human_agents.preview
def _() -> str:
    return "Hand the customer over to a person"


def _names(items: list[JsonObject]) -> str:
    return ", ".join(item["name"] for item in items)


def _payment(order: JsonObject) -> JsonObject:
    """The one that stands, if the way of paying has been changed."""
    return next(each for each in reversed(order["payment_history"]) if each["transaction_type"] == "payment")


def _found(matches: list[T], what: str) -> T:
    if not matches:
        raise ToolError(f"there is no such {what}")
    return matches[0]


def _order(ctx: ToolContext, order_id: str, status: str) -> tuple[Database, JsonObject]:
    order = (db := opened(ctx)).get("orders", order_id)
    if order["status"] != status:
        raise ToolError(f"the order is {order['status']}, not {status}")
    return db, order


def _items(order: JsonObject, item_ids: list[str]) -> list[JsonObject]:
    """An id that is given twice stands for two items."""
    left = dict(enumerate(order["items"]))
    return [left.pop(_found([n for n in left if left[n]["item_id"] == id], "item in the order")) for id in item_ids]


def _swaps(
    db: Database, order: JsonObject, item_ids: list[str], new_item_ids: list[str]
) -> tuple[list[tuple[JsonObject, JsonObject]], float]:
    """Each item with its new variant, and how much more those cost."""
    if len(item_ids) != len(new_item_ids):
        raise ToolError("give one new item for each old one")
    swaps: list[tuple[JsonObject, JsonObject]] = []
    for item, new_id in zip(_items(order, item_ids), new_item_ids, strict=True):
        variant = db.get("products", item["product_id"])["variants"].get(new_id)
        if not (variant and variant["available"]):
            raise ToolError(f"{new_id} is not an available variant of the {item['name']}")
        swaps.append((item, variant))
    return swaps, round(sum(variant["price"] - item["price"] for item, variant in swaps), 2)


def _method(db: Database, order: JsonObject, method_id: str, amount: float) -> JsonObject:
    """The customer's payment method, if it can pay that much."""
    if (method := db.get("users", order["user_id"])["payment_methods"].get(method_id)) is None:
        raise ToolError(f"the customer has no payment method {method_id}")
    if method["source"] == "gift_card" and method["balance"] < amount:
        raise ToolError("the gift card's balance is too low")
    return method


def _charge(db: Database, order: JsonObject, method_id: str, amount: float) -> None:
    """Less than nothing is a refund."""
    if (method := _method(db, order, method_id, amount))["source"] == "gift_card":
        method["balance"] = round(method["balance"] - amount, 2)
    kind = "payment" if amount > 0 else "refund"
    order["payment_history"].append({"transaction_type": kind, "amount": abs(amount), "payment_method_id": method_id})
