"""How fast names are encoded, against one name at a time in the same run.

    python -m benchmarks.encoding KNOWLEDGE-BASE [--names 10000] [--model MODEL]

The baseline gives the same network one name per call, on as many threads.
"""

import argparse
import json
import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from recommender.linking.embeddings.encoder import Encoder, load_model
from recommender.linking.method import DEFAULT_EMBEDDING_MODEL
from recommender.services.folders import open_catalog
from recommender.settings import load_settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb")
    parser.add_argument("--names", type=int, default=10_000)
    parser.add_argument("--model", default=DEFAULT_EMBEDDING_MODEL)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = load_settings(kb=[options.kb], data_dir=folder)
        catalog, [name] = open_catalog(settings), settings.knowledge_bases
        catalog.build(name)
        keys = sorted(catalog.open([name]).keys())
        names = sorted(random.Random(0).sample(keys, min(options.names, len(keys))), key=len)
        encode = load_model(options.model, Path(folder, "model"))

        started = time.perf_counter()
        together = Encoder(encode).encode(names)
        batched = time.perf_counter() - started
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as threads:
            alone = np.concatenate(list(threads.map(encode, ([name] for name in names))))
        singly = time.perf_counter() - started - batched
    result = {
        "names_per_second": round(len(names) / batched),
        "one_at_a_time": round(len(names) / singly),
        "faster_by": round(singly / batched, 1),
        "largest_difference": float(abs(together - alone).max()),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
