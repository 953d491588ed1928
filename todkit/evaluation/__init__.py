"""Metrics and protocols on plain values."""
