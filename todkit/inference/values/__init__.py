"""Typed values: dates, times, numbers and amounts, from the words that people use for them."""
