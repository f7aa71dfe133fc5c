"""Makes seeded random queries over several vectors, on the server and on qdrant-client's local mode, and compares them.

Usage: compare_queries.py URL SEED CALLS
"""

import json
import math
import random
import sys
import warnings

from qdrant_client import QdrantClient, models

warnings.simplefilter("ignore")
dice, calls = random.Random(int(sys.argv[2])), int(sys.argv[3])
clients = QdrantClient(url=sys.argv[1]), QdrantClient(":memory:")

NAME, POINTS = "compared", 60
SPACES = {"Cosine": 6, "Dot": 4, "Euclid": 5, "Manhattan": 3}
SIMILARITIES = ["Cosine", "Dot"]


def vector(name):
    if name != "words":
        return [dice.uniform(-1, 1) for _ in range(SPACES[name])]
    indices = dice.sample(range(12), 3)
    return models.SparseVector(indices=indices, values=[dice.random() for _ in indices])


def place():
    return {"lat": dice.uniform(-60, 60), "lon": dice.uniform(-90, 90)}


def point(number):
    """The first ten have every vector, and serve as examples."""
    names = [name for name in [*SPACES, "words"] if number < 10 or dice.random() < 0.8]
    items = [{"a": dice.randrange(3), "b": dice.randrange(3)} for _ in range(dice.randrange(4))]
    payload = {"items": items, "place": place(), "x": dice.random(), "kind": dice.choice("abcde")}
    return models.PointStruct(id=number, vector={name: vector(name) for name in names}, payload=payload)


def condition():
    equals = lambda key: {"key": key, "match": {"value": dice.randrange(3)}}
    return dice.choice([
        lambda: equals(dice.choice(["items[].a", "items[1].b"])),
        lambda: {"nested": {"key": "items", "filter": {"must": [equals("a")], "must_not": [equals("b")]}}},
        lambda: {"key": "items", "values_count": {dice.choice(["gt", "lte"]): dice.randrange(3)}},
        lambda: {"key": "place", "geo_radius": {"center": place(), "radius": 6e6}},
        lambda: {"has_vector": dice.choice([*SPACES, "words"])},
        lambda: {"min_should": {"conditions": [equals("items[].a"), equals("items[].b"), equals("items[0].a")], "min_count": 2}},
    ])()


def maybe_filter():
    return models.Filter(**{dice.choice(["must", "must_not"]): [condition()]}) if dice.random() < 0.6 else None


def nearest(names=(*SPACES, "words")):
    name = dice.choice(names)
    return dict(query=vector(name), using=name)


def by_examples():
    name = dice.choice(list(SPACES))
    example = lambda: dice.randrange(10) if dice.random() < 0.5 else vector(name)
    strategy = dice.choice(list(models.RecommendStrategy))
    recommend = models.RecommendInput(positive=[example(), example()], negative=[vector(name)], strategy=strategy)
    discover = models.DiscoverInput(target=example(), context=[models.ContextPair(positive=example(), negative=vector(name))])
    return dict(query=dice.choice([models.RecommendQuery(recommend=recommend), models.DiscoverQuery(discover=discover)]), using=name)


def prefetches(*names):
    return [models.Prefetch(**nearest(*names), filter=maybe_filter(), limit=dice.randint(3, 9)) for _ in range(2)]


def fused():
    query = dice.choice([models.FusionQuery(fusion="rrf"), models.RrfQuery(rrf=models.Rrf(k=60, weights=[1, 3]))])
    return dict(prefetch=prefetches(), query=query, limit=20)


def request():
    return dice.choice([
        nearest,
        by_examples,
        fused,
        lambda: dict(prefetch=prefetches([*SIMILARITIES, "words"]), query=models.FusionQuery(fusion="dbsf"), limit=20),
        lambda: dict(prefetch=prefetches(), **nearest()),
        lambda: dict(query=models.OrderByQuery(order_by=models.OrderBy(key="x", direction=dice.choice(["asc", "desc"])))),
    ])()


def is_close(ours, theirs):
    return ours.keys() == theirs.keys() and all(math.isclose(ours[key], theirs[key], abs_tol=1e-4) for key in ours)


points = [point(number) for number in range(POINTS)]
for client in clients:
    dense = {name: models.VectorParams(size=size, distance=name) for name, size in SPACES.items()}
    client.create_collection(NAME, dense, sparse_vectors_config={"words": models.SparseVectorParams()})
    client.create_payload_index(NAME, "x", "float")
    client.upsert(NAME, points)

with_results = 0
for _ in range(calls):
    options = request()
    # Qdrant's server applies a query's filter within its prefetches, which local mode does not.
    options["query_filter"] = None if "prefetch" in options else maybe_filter()
    ours, theirs = ({hit.id: hit.score for hit in client.query_points(NAME, **options).points} for client in clients)
    assert is_close(ours, theirs), (options, ours, theirs)
    with_results += bool(ours)
    facet_filter = maybe_filter()
    ours, theirs = (client.facet(NAME, "kind", facet_filter).hits for client in clients)
    assert ours == theirs, (facet_filter, ours, theirs)
print(json.dumps({"calls": calls, "withResults": with_results}))
