"""Writes a set as the benchmark reads it: NAME.fbin, NAME-text.jsonl, NAME-truth.ivecs and NAME-query.fbin."""
import json

import numpy as np

NEIGHBOURS = 10
TILE_ROWS = 4000


def read_vectors(path):
    count, dimensions = np.fromfile(path, np.int32, 2)
    return np.memmap(path, np.float32, "r", offset=8, shape=(int(count), int(dimensions)))


class Nearest:
    """The best NEIGHBOURS rows so far for each query, in order."""

    def __init__(self, queries):
        self.queries = queries
        self.scores = np.full((len(queries), NEIGHBOURS), -np.inf, np.float32)
        self.rows = np.zeros((len(queries), NEIGHBOURS), np.int32)

    def offer(self, vectors, first_row):
        scores = self.queries @ vectors.T
        # Soon few rows beat the worst that is kept, so sorting those alone costs less than the product.
        for query in np.flatnonzero(scores.max(axis=1) > self.scores[:, -1]):
            better = np.flatnonzero(scores[query] > self.scores[query, -1])
            merged = np.concatenate([self.scores[query], scores[query, better]])
            best = np.argsort(-merged)[:NEIGHBOURS]
            self.scores[query] = merged[best]
            self.rows[query] = np.concatenate([self.rows[query], first_row + better])[best]


def write_set(directory, name, pieces, queries, texts):
    """`pieces` yields unit vectors, and `texts` may be None. The queries come last, and mark a set as whole."""
    nearest, count = Nearest(queries), 0
    with open(directory / f"{name}.fbin", "wb") as file:
        file.seek(8)
        for piece in pieces:
            file.write(piece.tobytes())
            for start in range(0, len(piece), TILE_ROWS):
                nearest.offer(piece[start : start + TILE_ROWS], count + start)
            count += len(piece)
        file.seek(0)
        file.write(np.int32([count, queries.shape[1]]).tobytes())
    if texts is not None:
        with open(directory / f"{name}-text.jsonl", "w") as file:
            file.writelines(json.dumps(text) + "\n" for text in texts)
    np.insert(nearest.rows, 0, NEIGHBOURS, axis=1).tofile(directory / f"{name}-truth.ivecs")
    (directory / f"{name}-query.fbin").write_bytes(np.int32(queries.shape).tobytes() + queries.tobytes())
