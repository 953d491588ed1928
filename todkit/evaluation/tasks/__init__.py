"""For each task: its true labels in a record, its metrics, and the rows of its error report."""
