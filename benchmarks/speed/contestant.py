"""One side of `answering.py`, in a process of its own, whose environment may hold other versions of the libraries.

It reads lists of inputs from standard input, a JSON line each, and prints the seconds that each input took.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Answer = Callable[[Any], object]


def todkit_texts(folder: str) -> Answer:
    import todkit

    return todkit.load(folder, batch_size=32)


def todkit_live(folder: str) -> Answer:
    """Takes one message, or None to start another conversation."""
    import todkit

    conversation = todkit.load(folder).conversation()
    return lambda message: conversation.add(message["role"], message["content"]) if message else conversation.reset()


def sentence_transformer(name: str, backend: str = "torch", file: str = "") -> Answer:
    from sentence_transformers import SentenceTransformer

    options: dict[str, Any] = {"file_name": file} if file else {}
    if backend == "onnx":
        import onnxruntime

        options["session_options"] = onnxruntime.SessionOptions()
        options["session_options"].intra_op_num_threads = 1
    elif backend == "openvino":
        options["ov_config"] = {"INFERENCE_NUM_THREADS": "1"}
    return SentenceTransformer(name, device="cpu", backend=backend, model_kwargs=options).encode


def convert_sentence_transformer(folder: str, texts_file: str) -> Answer:
    """Save MiniLM for sentence-transformers' two other backends, in float32 and in int8."""
    import nncf
    import openvino
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    (model := SentenceTransformer(MINILM, backend="onnx")).save_pretrained(folder)
    export_dynamic_quantized_onnx_model(model, "avx512_vnni", folder, file_suffix="int8")
    graph = openvino.convert_model(f"{folder}/onnx/model.onnx")
    openvino.save_model(graph, f"{folder}/openvino/openvino_model.xml", compress_to_fp16=False)
    texts = json.loads(Path(texts_file).read_bytes())[:100]
    calibration = nncf.Dataset([dict(model.tokenizer(text, return_tensors="np")) for text in texts])
    quantized = nncf.quantize(graph, calibration, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(texts))
    openvino.save_model(quantized, f"{folder}/openvino/openvino_model_int8.xml")
    return str


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr  # the libraries print
    started = time.perf_counter()
    answer = globals()[sys.argv[1]](*sys.argv[2:])
    for line in sys.stdin:
        seconds = []
        for each in json.loads(line):
            start = time.perf_counter()
            answer(each)
            seconds.append(time.perf_counter() - start)
        peak = next(row.split()[1] for row in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in row)
        figures = {"seconds": seconds, "since_start": time.perf_counter() - started, "megabytes": int(peak) / 2**10}
        print(json.dumps(figures), file=replies, flush=True)


if __name__ == "__main__":
    main()
