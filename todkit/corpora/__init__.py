"""The record format, and readers that turn files into records."""
