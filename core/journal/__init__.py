"""The signed journal: its batches and its hash chain."""
