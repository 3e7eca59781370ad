"""What all the rules are made of: plain data, values, errors, limits, the budget and a tool's descriptor."""
