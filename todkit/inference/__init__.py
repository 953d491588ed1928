"""From text to answers, on NumPy and `tokenizers`. Nothing here imports torch or transformers."""
