"""Trainers, their arguments, examples and recipes."""
