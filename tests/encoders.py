"""Tiny random stock encoders, each with a tokenizer of the kind that it is published with."""

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
WORDS = "user system taxi please where the station hotel cheap north for how many nights two book yes thanks bye to"
_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:?!'[]<>/你好"


def _wordpiece(tokenizer_class, specials):
    tokens = dict.fromkeys([*specials, *WORDS.split(), *_CHARACTERS, *(f"##{each}" for each in _CHARACTERS)])
    return tokenizer_class(vocab={token: index for index, token in enumerate(tokens)})


def _byte_pairs():
    merges = list(dict.fromkeys((f"Ġ{word[:end]}", word[end]) for word in WORDS.split() for end in range(len(word))))
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), *map("".join, merges), "<mask>"]
    return transformers.RobertaTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=merges)


def _sentence_pieces():
    pieces = [("▁", -3.0), *((f"▁{word}", -2.0) for word in WORDS.split()), *((each, -5.0) for each in _CHARACTERS)]
    specials = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    return transformers.XLMRobertaTokenizer(vocab=[*specials, *pieces, ("<mask>", 0.0)])


def _bert_pieces():
    return _wordpiece(transformers.BertTokenizer, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"])


def _mpnet_pieces():
    return _wordpiece(transformers.MPNetTokenizer, ["<s>", "<pad>", "</s>", "[UNK]", "<mask>"])


_RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False}
# name -> model type, tokenizer, config fields
ENCODERS = {
    "roberta": ("roberta", _byte_pairs, {"type_vocab_size": 1}),
    "xlm-roberta": ("xlm-roberta", _sentence_pieces, {}),
    "multilingual-bert": ("bert", _sentence_pieces, {}),
    "mpnet": ("mpnet", _mpnet_pieces, {}),
    "electra": ("electra", _bert_pieces, {"embedding_size": 16}),
    "modernbert": ("modernbert", _byte_pairs, {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2}),
    "deberta": ("deberta-v2", _sentence_pieces, _RELATIVE | {"position_buckets": 8}),
    # A convolution reads a token's neighbours, whatever the mask says.
    "convolving": ("deberta-v2", _sentence_pieces, _RELATIVE | {"conv_kernel_size": 3}),
}
# Their MLM heads have another shape than ours.
OTHER_HEADS = {
    "eurobert": ("eurobert", _bert_pieces, {"num_key_value_heads": 4}),
    "xlm": ("xlm", _bert_pieces, {"pad_index": 0}),  # its root holds a buffer, and applies dropout itself
    "rembert": ("rembert", _bert_pieces, {"input_embedding_size": 16, "output_embedding_size": 24}),
}


def save_encoder(name, folder):
    kind, make_tokenizer, fields = (ENCODERS | OTHER_HEADS)[name]
    tokenizer = make_tokenizer()
    ids = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(kind, max_position_embeddings=66, **SHAPE, **ids, **fields)
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
