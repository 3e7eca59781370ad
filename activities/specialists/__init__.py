"""Calling specialists, and the models that choose among them and sum them up."""
