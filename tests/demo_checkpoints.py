"""Tiny untrained checkpoints for the demo."""

import torch

import todkit
from tests.multitask import HEADS, all_and_singles
from tests.tasks import ACTS, CAUSAL, INTENTS, ONTOLOGY, REPLIES, SCHEMA, lively_model

MARKUP = '<img src=x onerror="window.ran=1"> **b** [l](x) $$x$$ {{value}} ${1+1} @children &amp;'


def save(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def task_checkpoints(folder, backbone, tag="{}"):
    """One for each task. `tag` wraps every label, slot, value and reply."""
    torch.manual_seed(0)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    ontology = {tag.format(slot): [*map(tag.format, values)] for slot, values in ONTOLOGY.items()}
    fields = {
        "intent": {"labels": [*map(tag.format, INTENTS)]},
        "dst": {"ontology": ontology},
        "acts": {"labels": [*map(tag.format, ACTS)]},
        "next-acts": {"labels": [*map(tag.format, ACTS)]},
        "response": {"similarity": "cosine"},
        "entities": {"labels": [*map(tag.format, ["area", "price", "to"])]},
    }
    models = {job: lively_model(job, backbone, tokenizer, **CAUSAL | own) for job, own in fields.items()}
    models["response"].index = models["response"].build_index(tokenizer, [*map(tag.format, REPLIES)])
    return {job: save(folder / job, model, tokenizer) for job, model in models.items()}


def multi_task_checkpoint(folder, backbone):
    """It has every head, and its tracker takes a schema."""
    torch.manual_seed(0)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    singles = all_and_singles(backbone, tokenizer)[1] | {"dst": lively_model("schema", backbone, tokenizer, **CAUSAL)}
    heads = {job: fields for job, (_, fields) in HEADS.items()} | {"dst": {"head": "schema", "schema": SCHEMA}}
    model = todkit.TodBertForMultiTask.from_backbone(backbone, tokenizer, heads=heads, **CAUSAL)
    for job, single in singles.items():
        model.part(job).head.load_state_dict(single.head.state_dict())
    model.index = model.build_index(tokenizer, REPLIES)
    return save(folder, model, tokenizer)


def persona_checkpoint(folder, gpt2_backbone, **fields):
    torch.manual_seed(0)
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(gpt2_backbone)
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(gpt2_backbone, tokenizer, **fields)
    model.transformer.predictor.weight.data.normal_(std=0.2)
    # HTML cannot hold every control character, and these weights would write any byte.
    unprintable = [i for i in range(256) if not "!" <= tokenizer.decode([i]) <= "~"]
    model.generation_config.update(max_new_tokens=12, no_repeat_ngram_size=1, suppress_tokens=unprintable)
    return save(folder, model, tokenizer)
