"""Put a checkpoint of `benchmarks.starter.train` into the package, as `todkit:starter`, and record how it was trained.

python -m benchmarks.starter.pack [runs/starter]
"""

import argparse
import json
from pathlib import Path

import todkit
from benchmarks.recording import record
from benchmarks.starter.train import BACKBONE
from todkit.starter.cache import DIFFERENCE_FILE, SHIPPED
from todkit.starter.difference import pack

REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"  # of the backbone
MAX_MEGABYTES = 12
# What the starter tracks until it is given a schema, as in the demo.
FORM = {
    "name": "Name of the guest",
    "date": "Day of the reservation",
    "time": "Time of the reservation",
    "people": {"description": "Number of people in the party", "values": list(range(1, 9))},
    "outdoors": {"description": "Whether the table should be outdoors", "values": ["yes", "no"]},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", type=Path, default=Path("runs/starter"))
    folder = parser.parse_args().checkpoint
    model = todkit.TodBertForMultiTask.from_pretrained(folder)
    model.set_schema(FORM)
    pack(model, BACKBONE, REVISION, SHIPPED)
    if (megabytes := (SHIPPED / DIFFERENCE_FILE).stat().st_size / 1e6) > MAX_MEGABYTES:
        raise SystemExit(f"The difference has {megabytes:.1f} MB, and may have {MAX_MEGABYTES}. Freeze more layers.")
    run = json.loads((folder / "progress.json").read_bytes())
    seed, hardware, minutes = (run.pop(name) for name in ("seed", "hardware", "cpu_minutes"))
    record("starter/training", run | {"cpu_minutes": minutes, "megabytes": megabytes}, seed, hardware, minutes, [])


if __name__ == "__main__":
    main()
