"""Heads: modules from token states and their layout to scores."""
