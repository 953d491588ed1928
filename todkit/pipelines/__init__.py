"""Inference on text."""
