"""Embedders that need no model: texts that share words get vectors that are alike."""

import zlib
from collections import Counter

DIMENSIONS = 64


def dense(text):
    vector = [0.0] * DIMENSIONS
    for word in text.lower().split():
        # Codes get no meaning from a dense model, which is what a keyword search is for.
        if word.isalpha():
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    vector[0] += 0.01
    return vector


def sparse(text):
    counts = Counter(zlib.crc32(word.encode()) for word in text.lower().split())
    return list(counts), [float(count) for count in counts.values()]
