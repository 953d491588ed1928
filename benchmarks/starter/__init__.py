"""The starter checkpoint: its data, and the scripts `train`, `pack` and `score`."""
