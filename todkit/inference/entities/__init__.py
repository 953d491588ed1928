"""Entities that need no training: lookups, patterns and built-in kinds."""
