"""One ONNX graph, in a session of ONNX Runtime."""

from pathlib import Path

from ..errors import UsageError
from .backend import Arrays
from .optional import import_optional

WEIGHTS_KEY = "weights"  # in the metadata of a quantized graph


class OnnxGraph:
    """A graph on the CPU. It takes those of a batch's arrays that it has an input for."""

    def __init__(self, path: Path, threads: int | None = None, weights: Path | None = None) -> None:
        """The file `weights` is read whole. The runtime would map it, and then see a new model copied over it."""
        runtime = import_optional("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # Each graph has its own threads, which must not busy the cores while the next graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            if weights:
                data = weights.read_bytes()
                options.add_external_initializers_from_files_in_memory([weights.name], [data], [len(data)])
            self.session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower class
            raise UsageError(f"ONNX Runtime cannot load {path}. Export it again. ({error})") from error
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: Arrays) -> Arrays:
        outputs = self.session.run(self.outputs, {name: batch[name] for name in self.inputs})
        return dict(zip(self.outputs, outputs, strict=True))
