"""Save a checkpoint and export it."""

import todkit


def saved(model, tokenizer, folder):
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def exported(model, tokenizer, folder, format, **options):
    """The report of an export to `folder`/export, from `folder`/checkpoint."""
    return todkit.export_model(saved(model, tokenizer, folder / "checkpoint"), folder / "export", format, **options)
