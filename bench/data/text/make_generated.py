"""Generates a large set from the statistics of a small real one. Its vectors are no model's output.

The real vectors are split into clusters. A generated vector is drawn from a normal distribution with one cluster's
mean and covariance, blended with the whole set's covariance along its leading axes, and scaled to unit length. The blend
makes clusters overlap, as real topics do: without it, a search would find all its neighbours in one cell. If the real
set has text, each row takes one of its texts, drawn at random.
"""
import argparse
import json
from pathlib import Path

import numpy as np

from set_files import read_vectors, write_set

CLUSTER_SIZE = 50
CLUSTER_ROUNDS = 8
LEADING_AXES = 64
MOST_REAL_ROWS = 12_000
PIECE = 20_000
QUERIES = 1000


def clusters_of(vectors, random):
    centres = vectors[random.choice(len(vectors), len(vectors) // CLUSTER_SIZE, replace=False)]
    for _ in range(CLUSTER_ROUNDS):
        nearest = (vectors @ centres.T).argmax(axis=1)
        clusters = [vectors[nearest == number] for number in np.unique(nearest)]
        centres = np.array([cluster.mean(axis=0) for cluster in clusters])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return clusters


class Mixture:
    def __init__(self, vectors, blend, random):
        self.random = random
        clusters = clusters_of(vectors, random)
        self.shares = [len(cluster) / len(vectors) for cluster in clusters]
        self.means = [cluster.mean(axis=0) for cluster in clusters]
        # A sum of a cluster's deviations with normal weights has the cluster's covariance.
        self.deviations = [(cluster - cluster.mean(axis=0)) * ((1 - blend) / len(cluster)) ** 0.5 for cluster in clusters]
        variances, axes = np.linalg.eigh(np.cov(vectors.T))
        leading = variances[-LEADING_AXES:] * blend * variances.sum() / variances[-LEADING_AXES:].sum()
        self.spread = (axes[:, -LEADING_AXES:] * np.sqrt(leading)).T.astype(np.float32)

    def along(self, directions, count):
        return self.random.standard_normal((count, len(directions)), np.float32) @ directions

    def draw(self, count):
        sizes = self.random.multinomial(count, self.shares)
        vectors = np.vstack([mean + self.along(each, size) for mean, each, size in zip(self.means, self.deviations, sizes)])
        vectors += self.along(self.spread, count)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[self.random.permutation(count)]


def drawn_texts(path, count, random):
    if not path.exists():
        return None
    texts = [json.loads(line) for line in path.open()]
    return (texts[row] for row in random.integers(len(texts), size=count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("name")
    parser.add_argument("--like", required=True, help="the real set, in the same directory")
    parser.add_argument("--count", type=int, required=True, help=f"rounded up to a multiple of {PIECE}")
    parser.add_argument("--blend", type=float, required=True, help="the share of the spread that ignores the clusters")
    given = parser.parse_args()

    random = np.random.default_rng(1)
    real = read_vectors(given.directory / f"{given.like}.fbin")[:MOST_REAL_ROWS]
    mixture = Mixture(np.array(real / np.linalg.norm(real, axis=1, keepdims=True).clip(1e-9)), given.blend, random)
    queries = mixture.draw(QUERIES)
    pieces = range(0, given.count, PIECE)
    texts = drawn_texts(given.directory / f"{given.like}-text.jsonl", PIECE * len(pieces), random)
    write_set(given.directory, given.name, (mixture.draw(PIECE) for _ in pieces), queries, texts)


if __name__ == "__main__":
    main()
