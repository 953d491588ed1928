"""A tiny model in the starter's place."""

import torch

import todkit
from tests.tasks import CAUSAL, lively_model
from todkit.starter.difference import pack


@torch.no_grad()
def pack_tiny_starter(backbone, folder):
    torch.manual_seed(0)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    heads = {"dst": {"head": "schema", "max_value_length": 12, "schema": {"own": ""}}, "acts": {"labels": ["own_act"]}}
    model = todkit.TodBertForMultiTask.from_backbone(backbone, tokenizer, head_defaults=heads, **CAUSAL)
    model.add_heads(tokenizer, heads)
    model.heads["dst"].load_state_dict(
        lively_model("schema", backbone, tokenizer, max_value_length=12).head.state_dict()
    )
    for weight in model.bert.layers[-1].parameters():
        weight += torch.randn_like(weight) / 50
    model.save_pretrained(folder / "trained")
    tokenizer.save_pretrained(folder / "trained")
    pack(model, backbone, "main", folder)
    (folder / "README.md").write_text("---\nlicense: cc-by-sa-4.0\n---\n# A tiny starter\n")
    return folder
