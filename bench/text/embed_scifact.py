"""Embeds SciFact's abstracts and claims with all-MiniLM-L6-v2, at the model's full 256 tokens."""
import argparse
import gzip
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "data" / "text"))
from encoder import Encoder
from passages import texts_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("directory", type=Path, help="where scifact.fbin and scifact-query.fbin go")
parser.add_argument("scifact", type=Path, help="a folder with corpus.jsonl.gz and queries.jsonl")
given = parser.parse_args()

encoder = Encoder("sentence-transformers/all-MiniLM-L6-v2", 256)
sources = {"scifact": gzip.open(given.scifact / "corpus.jsonl.gz"), "scifact-query": open(given.scifact / "queries.jsonl")}
for name, lines in sources.items():
    vectors = encoder.embed(texts_of(lines))
    (given.directory / f"{name}.fbin").write_bytes(np.int32(vectors.shape).tobytes() + vectors.tobytes())
