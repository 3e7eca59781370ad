"""What needs a person: authorising a call, gates, and the decisions that answer them."""
