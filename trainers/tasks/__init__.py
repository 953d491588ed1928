"""For each job: its Trainer, which reads labels from records and reports metrics."""
