"""The data of the starter checkpoint, which `train_starter.py` trains on."""
