"""Train intents on xSID's 300 English texts, and score them in each of its seven languages. One result for each seed.

    python -m benchmarks.understanding.languages --seeds 1 2 3

The training texts are the English validation file. Training sees no other language. `LONGER` was chosen by
cross-validation on the validation files of all seven. Other flags go to `todkit train`.
"""

import argparse
import time
from tempfile import TemporaryDirectory
from typing import cast

import todkit
from benchmarks.measuring import corpus_path, hardware
from benchmarks.recording import named_by_arguments, record
from benchmarks.understanding.tasks import read, run_todkit
from todkit.inference.answers import Answer

LANGUAGES = ("en", "de", "it", "id", "tr", "ar", "zh")
BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LONGER = ["--learning_rate=2e-4", "--num_train_epochs=8"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    options, flags = parser.parse_known_args()
    tests = {language: read(f"xsid/{language}.test.conll.xz") for language in LANGUAGES}
    for seed in options.seeds:
        with TemporaryDirectory() as folder:
            start = time.process_time()
            words = [corpus_path("xsid/en.valid.conll.xz"), f"--model={BACKBONE}", f"--output_dir={folder}"]
            run_todkit(["train", "intent", *words, f"--seed={seed}", *LONGER, *flags])
            pipe, accuracy = todkit.load(folder, batch_size=64), {}
            for language, records in tests.items():
                pairs = zip(cast(list[Answer], pipe(records)), records, strict=True)
                right = sum(answer["intent"] == each["messages"][0]["intent"] for answer, each in pairs)
                accuracy[language] = round(100 * right / len(records), 1)
            name = named_by_arguments("languages/xsid", [*flags, str(seed)])
            record(name, accuracy, seed, hardware(), (time.process_time() - start) / 60)


if __name__ == "__main__":
    main()
