"""Open an ONNX export as a pipeline, and save it with what was added to it."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast
from zipfile import BadZipFile

import numpy as np
from tokenizers import Tokenizer

from ..configuration.hub import EXAMPLES_FILE, HASHES_FILE, INDEX_FILE, RULES_FILE
from ..configuration.migrations import FORMAT_VERSION, migrate_config, migrate_reads_history
from ..configuration.staging import staged
from ..dialogue import Json
from ..errors import UsageError
from ..jobs import JOBS, job_of
from ..tokenization.turns import TurnEncoder, text_backend
from .backend import Arrays
from .entities.rules import EntityRules
from .intents.example_index import ExampleIndex
from .locks import answering, changing
from .onnx_backend import OnnxBackend
from .onnx_session import OnnxGraph
from .pipeline import TaskPipeline, check_batch_size
from .predictor import Model, Predictor
from .response_index import ResponseIndex

if TYPE_CHECKING:
    from ..configuration.todbert import TodBertConfig
    from ..tokenization.todbert import TodBertTokenizer
    from .processors.intent import IntentProcessor
    from .processors.response import ResponseProcessor

GRAPH_FILE, TABLES_FILE, OLD_HEADS_FILE = "model.onnx", "tables.npz", "head.safetensors"
FUSED_FILE, WEIGHTS_FILE = "fused.onnx", "model.onnx.data"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def head_file(task: str) -> str:
    return f"head_{task}.onnx"


def export_files() -> list[str]:
    """Return the names of the files that an export of any format may have."""
    graphs = [GRAPH_FILE, FUSED_FILE, WEIGHTS_FILE, *(head_file(name) for name, job in JOBS.items() if job.processor)]
    return [
        "config.json",
        *graphs,
        *TOKENIZER_FILES,
        TABLES_FILE,
        HASHES_FILE,
        INDEX_FILE,
        EXAMPLES_FILE,
        RULES_FILE,
        OLD_HEADS_FILE,
    ]


def is_onnx_export(folder: str | os.PathLike[str]) -> bool:
    return Path(folder, GRAPH_FILE).is_file()


def save_tables(folder: Path, tables: Mapping[str, Arrays], predictor: Predictor) -> None:
    """Write all that can change without training, but for the config."""
    processors = predictor.processors
    predictor.rules.save(folder / RULES_FILE)
    if examples := getattr(processors.get("intent"), "examples", None):
        examples.save(folder / EXAMPLES_FILE)
    index = getattr(processors.get("response"), "index", None)
    tables = {**tables, "response": {} if index is None else index.to_arrays()}
    np.savez(
        folder / TABLES_FILE,
        allow_pickle=False,
        **{f"{task}.{name}": each for task, own in tables.items() for name, each in own.items()},
    )


def _read_tables(path: Path) -> dict[str, Arrays]:
    tables: dict[str, Arrays] = defaultdict(dict)
    try:
        with np.load(path) as stored:
            for key, array in stored.items():
                task, _, name = key.partition(".")
                tables[task][name] = array
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise UsageError(f"{path} is missing or damaged. Export the model again. ({error})") from error
    return dict(tables)


def _read_tokenizer(folder: Path) -> TurnEncoder:
    try:
        backend = text_backend(Tokenizer.from_file(str(folder / "tokenizer.json")))
    except Exception as error:  # the library raises no narrower class
        raise UsageError(
            f"{folder / 'tokenizer.json'} is missing or damaged. Export the model again. ({error})"
        ) from error
    return TurnEncoder.from_settings(backend, json.loads((folder / "tokenizer_config.json").read_bytes()))


class ExportConfig(SimpleNamespace):
    """The fields of a config.json, which stand in for the config class where transformers is absent."""

    @property
    def window(self) -> int:
        return min(self.max_context_length, self.max_position_embeddings)

    def check(self) -> None:
        """The checkpoint's config class checked the fields, and the processors check what they add."""

    def to_dict(self) -> dict[str, Json]:
        return {name: value for name, value in vars(self).items() if name not in ("id2label", "label2id")}


class OnnxModel(Model):
    """An export's config, processors and backend."""

    def __init__(self, folder: Path, threads: int | None) -> None:
        stored = json.loads((folder / "config.json").read_bytes())
        settings = migrate_config(stored)
        if not (job := job_of(settings)) or not (job.processor or job.has_heads):
            raise UsageError(f"{folder} is a model of type {stored.get('model_type')!r}, and no export of todkit's.")
        self.name_or_path, self.config = str(folder), cast("TodBertConfig", ExportConfig(**settings))
        if job.name == "intent" and settings.get("reads_history") is None:
            self.config.reads_history = migrate_reads_history(folder, {})
        heads = cast(Mapping[str, dict[str, Json]], settings.get("heads") or {})
        configs = [(JOBS[name], type(self.config)(**settings | heads[name])) for name in JOBS if name in heads]
        processors = [own.processor()(config) for own, config in configs or [(job, self.config)] if own.processor]
        self.processors = {each.name: each for each in processors}
        self.is_current = stored["format_version"] == FORMAT_VERSION
        graph = FUSED_FILE if (folder / FUSED_FILE).is_file() else GRAPH_FILE
        encoder = OnnxGraph(folder / graph, threads, folder / WEIGHTS_FILE if self.is_current else None)
        graphs: Mapping[str, Callable[[Arrays], Arrays]]
        if self.is_current:
            tables = _read_tables(folder / TABLES_FILE)
            graphs = {
                task: OnnxGraph(folder / head_file(task), threads) for task in self.processors if task != "embedding"
            }
        elif job.name in ("entities", "dst", "all"):
            from ..export.migrations import load_torch_heads

            graphs, tables = load_torch_heads(folder)
        else:
            graphs, tables = {}, {}
        replies = cast("ResponseProcessor", self.processors.get("response"))
        if "response" in tables:
            replies.index = ResponseIndex.from_arrays(tables.pop("response"))
        elif replies and (folder / INDEX_FILE).is_file():
            replies.index = ResponseIndex.load(folder / INDEX_FILE)
        if "intent" in self.processors and (folder / EXAMPLES_FILE).is_file():
            cast("IntentProcessor", self.processors["intent"]).examples = ExampleIndex.load(folder / EXAMPLES_FILE)
        self.rules = EntityRules.load(folder / RULES_FILE) if (folder / RULES_FILE).is_file() else EntityRules()
        self.backend, self.encoder = OnnxBackend(self.config, encoder, graphs, tables), _read_tokenizer(folder)

    def predictor(self, tokenizer: object) -> Predictor:
        """The export's own tokenizer serves, whichever is given."""
        return Predictor(self.processors, self.encoder, self.backend, self.rules)

    def save_pretrained(self, folder: Path) -> None:
        if not self.is_current:
            raise UsageError(f"{self.name_or_path} is an export of an older format. Export its checkpoint again.")
        settings = self.config.to_dict()
        for task, fields in cast(dict[str, dict[str, Json]], settings.get("heads") or {}).items():
            fields |= {name: getattr(self.processors[task].config, name) for name in fields}
        with staged(folder, "config.json") as stage:
            for file in filter(Path.is_file, (Path(self.name_or_path, name) for name in export_files())):
                shutil.copyfile(file, stage / file.name)
            save_tables(stage, self.backend.tables, self.predictor(None))
            (stage / "config.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")


class OnnxPipeline(TaskPipeline):
    """The pipeline of an export."""

    model: OnnxModel

    def __init__(self, folder: Path, threads: int | None, batch_size: object = 1, **options: object) -> None:
        self.model = OnnxModel(folder, threads)
        self.tokenizer, self.batch_size = cast("TodBertTokenizer", self.model.encoder), check_batch_size(batch_size)
        self.set_defaults(options)

    def save_pretrained(self, save_directory: str | os.PathLike[str]) -> None:
        """Save the export, with the intents, entities, values and schema that were added to it."""
        with changing():
            self.adopt_schema()
        with answering():
            self.model.save_pretrained(Path(save_directory))


def onnx_pipeline(folder: str | os.PathLike[str], threads: int | None = None, **options: object) -> OnnxPipeline:
    """Open an ONNX export as a pipeline, which runs on ONNX Runtime and imports neither torch nor transformers.

    Args:
        threads: For each call. By default `OMP_NUM_THREADS`, or else one for each core.
        options: Those of the checkpoint's pipeline, such as `batch_size` or `top_k`.
    """
    if not is_onnx_export(name := os.fspath(folder)):
        raise UsageError(f"{name} holds no {GRAPH_FILE}. Make one with `todkit export MODEL {name} --format onnx`.")
    if threads is not None and threads < 1:
        raise UsageError(f"threads must be at least 1, not {threads}.")
    return OnnxPipeline(
        Path(name), threads or int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0), **options
    )
