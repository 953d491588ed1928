"""The `todkit` command."""
