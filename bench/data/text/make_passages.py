"""Makes a set of real passages with their embeddings. Each piece is kept, so a run that is stopped can be resumed."""
import argparse
import functools
import json
from pathlib import Path

import numpy as np

from encoder import Encoder
from passages import passages_and_queries
from set_files import write_set

PIECE = 1000
# A model reads only this many tokens of a passage, so that both sets take under an hour of one core. The text stays whole.
MODELS = {"all-MiniLM-L6-v2": 64, "all-mpnet-base-v2": 48}


def kept(path, make):
    if not path.exists():
        path.with_suffix(".part").write_bytes(make())
        path.with_suffix(".part").rename(path)
    return path.read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("name")
    parser.add_argument("--model", choices=MODELS, required=True)
    parser.add_argument("--count", type=int, required=True, help=f"rounded up to a multiple of {PIECE}")
    parser.add_argument("--scifact", type=Path, help="a folder with SciFact's corpus.jsonl.gz and queries.jsonl")
    given = parser.parse_args()

    store = given.directory / ("pieces-with-scifact" if given.scifact else "pieces")
    store.mkdir(parents=True, exist_ok=True)
    passages, queries = json.loads(kept(store / "texts.json", lambda: json.dumps(passages_and_queries(given.scifact)).encode()))
    count = -(-given.count // PIECE) * PIECE
    if not 0 < count <= len(passages):
        parser.error(f"there are {len(passages)} passages, and --count asks for {count}")
    encoder = functools.cache(lambda: Encoder(f"sentence-transformers/{given.model}", MODELS[given.model]))

    def embedded(label, texts):
        content = kept(store / f"{given.model}-{label}.f32", lambda: encoder().embed(texts).tobytes())
        return np.frombuffer(content, np.float32).reshape(len(texts), -1)

    pieces = [embedded(start, passages[start : start + PIECE]) for start in range(0, count, PIECE)]
    write_set(given.directory, given.name, pieces, embedded("queries", queries), passages[:count])


if __name__ == "__main__":
    main()
