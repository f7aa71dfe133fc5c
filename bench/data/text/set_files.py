"""Writes a set as the benchmark reads it: NAME.fbin, NAME-text.jsonl, NAME-truth.ivecs and NAME-query.fbin."""
import json

import numpy as np

NEIGHBOURS = 100


def read_vectors(path):
    count, dimensions = np.fromfile(path, np.int32, 2)
    return np.memmap(path, np.float32, "r", offset=8, shape=(int(count), int(dimensions)))


def nearer(scores, rows):
    """The best NEIGHBOURS of each line, in order."""
    best = np.argpartition(-scores, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1), axis=1)
    return np.take_along_axis(scores, best, axis=1), np.take_along_axis(rows, best, axis=1)


def write_set(directory, name, pieces, queries, texts):
    """`pieces` yields unit vectors, at least NEIGHBOURS at a time. The queries come last, and mark a set as whole."""
    scores, rows = np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), np.int32)
    count = 0
    with open(directory / f"{name}.fbin", "wb") as file:
        file.seek(8)
        for piece in pieces:
            file.write(piece.tobytes())
            numbers = np.broadcast_to(np.arange(count, count + len(piece), dtype=np.int32), (len(queries), len(piece)))
            scores, rows = nearer(np.hstack([scores, queries @ piece.T]), np.hstack([rows, numbers]))
            count += len(piece)
        file.seek(0)
        file.write(np.int32([count, queries.shape[1]]).tobytes())
    with open(directory / f"{name}-text.jsonl", "w") as file:
        file.writelines(json.dumps(text) + "\n" for text in texts)
    np.insert(rows, 0, NEIGHBOURS, axis=1).tofile(directory / f"{name}-truth.ivecs")
    (directory / f"{name}-query.fbin").write_bytes(np.int32(queries.shape).tobytes() + queries.tobytes())
