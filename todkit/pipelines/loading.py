"""Open a checkpoint as a PyTorch pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError

from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer

from ..configuration.hub import HubOptions, find_file
from ..errors import UsageError
from ..jobs import JOBS, job_of
from ..modeling_tod.backbones.checkpoints import Settings, read_config
from ..modeling_tod.backbones.sentence_encoder import SentenceEncoder
from ..modeling_tod.todbert import TodBertModel
from ..tokenization.todbert import TodBertTokenizer
from .dialogue import DialoguePipeline


@contextmanager
def opening(name: str, **hub: object) -> Iterator[None]:
    """Report a checkpoint that is damaged as the user's mistake."""
    try:
        yield
    except (SafetensorError, JSONDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{name} has a damaged file ({error}). Copy or download it again.") from error
    except (TypeError, AttributeError) as error:  # the library takes any JSON for an object
        for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
            if (path := find_file(name, file, hub)) and not path.read_bytes().lstrip().startswith(b"{"):
                raise UsageError(f"{path} holds no JSON object. Copy or download it again.") from error
        raise


def load_checkpoint(name: str, hub: HubOptions, **options: object) -> DialoguePipeline:
    with opening(name, **hub):
        if job := job_of(read_config(name, (), **hub)):
            model = AutoModel.from_pretrained(name, disable_mmap=True, **hub)  # or a copy over the file would crash it
            tokenizer = AutoTokenizer.from_pretrained(name, **hub)
        else:
            job, tokenizer = JOBS["pretrain"], TodBertTokenizer.from_pretrained(name, **hub)
            similarity = SentenceEncoder(name, hub).similarity()
            model = TodBertModel.from_backbone(name, tokenizer, follow_backbone=True, similarity=similarity, **hub)
            tokenizer.keep_start = True
    return job.pipeline()(model, tokenizer, task=job.task, **options)


def load_chat_model(
    name: str, hub: HubOptions, config: Settings, generation: Settings, **options: object
) -> DialoguePipeline:
    job = JOBS["persona"]
    with opening(name, **hub):
        tokenizer = job.tokenizer().from_pretrained(name, **hub)
        model = job.model().from_backbone(name, tokenizer, **config, **hub)
    model.generation_config.update(**generation)
    return job.pipeline()(model, tokenizer, task=job.task, **options)
