"""Bytes, text, archives and tables: what lies under every format."""
