"""What every app of the matrix has in common: its documents, its tools and where its model is."""

import os
import re

MODEL, CLAUDE = "gpt-4o-mini", "claude-haiku-4-5"
KEY = "not-a-real-key"
REFUNDS = ["Please refund order A-1", "Please refund order A-2", "Please refund order A-3"]
GREETINGS = ["Thank you for order A-4"]


def model_url():
    return os.environ["SCRIPTED_MODEL_URL"]


def order_in(text):
    return re.search(r"\bA-\d+", text)[0]


def answer_to(question):
    return f"All is well with {order_in(question)}."


def documents(question):
    """The text and metadata of each hit, best first. An app that reranks keeps the first two."""
    order = order_in(question)
    return [
        (
            f"Order {order} can be returned within 30 days. " + "Keep the receipt. " * 20,
            {"source": "returns.md"},
        ),
        (f"Order {order} was sent by post.", {"source": "shipping.md"}),
        (f"Order {order} earns a voucher.", {"source": "adverts.md"}),
    ]


def prompt(question, texts):
    return "\n".join([question, *texts])


def asking(question):
    return [{"role": "user", "content": question}]


def find_order(order_id: str) -> str:
    """Looks up an order."""
    return f"{order_id} was delivered"


def refund(order_id: str, amount: int) -> dict:
    """Pays money back."""
    return {"refunded": amount}


TOOLS = {"find_order": find_order, "refund": refund}
SCHEMAS = {
    "find_order": {"type": "object", "properties": {"order_id": {"type": "string"}}},
    "refund": {
        "type": "object",
        "properties": {"order_id": {"type": "string"}, "amount": {"type": "integer"}},
    },
}


def calls_for(question):
    """The name and arguments of each call that the model asks for, one a turn."""
    order = order_in(question)
    if "Please refund" not in question:
        return []
    return [("find_order", {"order_id": order}), ("refund", {"order_id": order, "amount": 30})]
