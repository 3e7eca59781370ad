"""The retail tasks of tau2-bench (Sierra Research, MIT), with tools written from their policy."""
