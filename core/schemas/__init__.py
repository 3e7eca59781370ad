"""JSON Schemas: checking a value against one, and constraining a model with one."""
