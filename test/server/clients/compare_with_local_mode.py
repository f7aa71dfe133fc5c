"""Makes seeded random calls on the server and on qdrant-client's local mode, and compares the answers.

Usage: compare_with_local_mode.py URL DISTANCE SEED CALLS

It keeps clear of the places where local mode departs from Qdrant's server, which we follow: an empty `should`,
`except` on a null, MMR with an offset, and a change to the payload of a missing point.
"""

import json
import math
import random
import sys
import uuid
import warnings

from qdrant_client import QdrantClient, models

url, distance, seed, calls = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
warnings.simplefilter("ignore")
dice = random.Random(seed)
ours, local = QdrantClient(url=url), QdrantClient(":memory:")

NAME = "compared"
DIMENSIONS = 8
IDS = [*range(60), 2**53 + 1, 2**64 - 1, *(str(uuid.UUID(int=dice.getrandbits(128))) for _ in range(30))]
WORDS = ["a", "b", "c", "d", "é"]
DAYS = [f"2025-01-{day:02}T12:00:00Z" for day in range(1, 9)]
INDEXES = {"tag": "keyword", "n": "integer", "x": "float", "in.on": "bool", "in.word": "keyword", "at": "datetime"}


def some(items, least=0, most=3):
    return dice.sample(items, dice.randint(least, min(most, len(items))))


def vector():
    return [dice.uniform(-1, 1) for _ in range(DIMENSIONS)]


def payload():
    values = {
        "tag": dice.choice([dice.choice(WORDS), some(WORDS)]),
        "n": dice.randrange(6),
        "x": dice.choice([dice.uniform(-5, 5), None]),
        "in": {"on": dice.random() < 0.5, "word": dice.choice([*WORDS, None])},
        "at": dice.choice(DAYS),
        "list": [{"p": 1, "q": 2}, {"p": 3}],
    }
    return {key: value for key, value in values.items() if dice.random() < 0.8}


def bounds(draw):
    return {name: draw() for name in some(["gt", "gte", "lt", "lte"], 1, 2)}


def condition(depth):
    choices = [
        lambda: {"key": dice.choice(["tag", "in.word"]), "match": {"value": dice.choice(WORDS)}},
        lambda: {"key": "tag", "match": {dice.choice(["any", "except"]): some(WORDS)}},
        lambda: {"key": "n", "match": {dice.choice(["any", "except"]): some(list(range(6)))}},
        lambda: {"key": "n", "match": {"value": dice.randrange(6)}},
        lambda: {"key": "in.on", "match": {"value": dice.random() < 0.5}},
        lambda: {"key": dice.choice(["n", "x"]), "range": bounds(lambda: dice.randrange(-4, 6))},
        lambda: {"key": "at", "range": bounds(lambda: dice.choice(DAYS))},
        lambda: {dice.choice(["is_empty", "is_null"]): {"key": dice.choice(list(INDEXES))}},
        lambda: {"has_id": some(IDS, 0, 40)},
    ]
    return clauses(depth + 1) if depth < 2 and dice.random() < 0.2 else dice.choice(choices)()


def clauses(depth=0):
    names = some(["must", "should", "must_not"], 1, 2)
    return {name: [condition(depth) for _ in range(dice.randint(1, 2))] for name in names}


def maybe_filter():
    return models.Filter(**clauses()) if dice.random() < 0.75 else None


def with_payload():
    keys = some(["tag", "in", "in.on", "list[].p", "absent"], 1)
    return dice.choice([True, False, keys, models.PayloadSelectorExclude(exclude=keys)])


def stored_ids():
    return sorted((point.id for point in everything(local)), key=str)


def everything(client, limit=1000, **options):
    points, offset = client.scroll(NAME, limit=limit, **options)
    while offset is not None:
        page, offset = client.scroll(NAME, limit=limit, offset=offset, **options)
        points += page
    return points


def plain(points):
    return [point.model_dump(include={"id", "score", "payload", "vector"}) for point in points]


def by_id(points):
    return plain(sorted(points, key=lambda point: str(point.id)))


def query_request():
    query, offset = vector(), dice.choice([None, 0, 3])
    if dice.random() < 0.25:
        mmr = models.Mmr(diversity=dice.choice([None, 0.2, 0.9]), candidates_limit=dice.choice([None, 25]))
        query, offset = models.NearestQuery(nearest=query, mmr=mmr), None
    elif dice.random() < 0.2 and stored_ids():
        query = dice.choice(stored_ids())
    threshold = dice.choice([None, None, 2.2 if distance == "Euclid" else 0.1])
    return dict(query=query, limit=dice.randint(1, 12), offset=offset, score_threshold=threshold, with_payload=with_payload())


# Each of these draws its arguments once, and returns the call to make on both clients.


def upsert():
    ids = some(IDS, 1, 12)
    vectors, payloads = [vector() for _ in ids], [payload() for _ in ids]
    points = models.Batch(ids=ids, vectors=vectors, payloads=payloads)
    if dice.random() < 0.5:
        points = [models.PointStruct(id=i, vector=v, payload=p) for i, v, p in zip(ids, vectors, payloads)]
    return lambda client: client.upsert(NAME, points).status


def delete():
    selector = dice.choice([some(IDS, 1), models.Filter(must=[condition(1), {"has_id": some(IDS, 5, 15)}])])
    return lambda client: client.delete(NAME, selector).status


def change_payload():
    ids, values, keys = some(stored_ids(), 1), payload(), some(["tag", "n", "in", "absent"], 1)
    # Local mode stores a null that is set, where Qdrant's server removes the key.
    without_nulls = {key: value for key, value in values.items() if value is not None}
    return dice.choice([
        lambda client: client.set_payload(NAME, without_nulls, ids).status,
        lambda client: client.overwrite_payload(NAME, values, ids).status,
        lambda client: client.delete_payload(NAME, keys, ids).status,
        lambda client: client.clear_payload(NAME, ids).status,
    ])


def retrieve():
    ids, selector, with_vectors = some(IDS, 1, 8), with_payload(), dice.random() < 0.5
    return lambda client: by_id(client.retrieve(NAME, ids, with_payload=selector, with_vectors=with_vectors))


def scroll():
    options = dict(limit=dice.randint(5, 40), scroll_filter=maybe_filter(), with_payload=with_payload())
    return lambda client: by_id(everything(client, **options))


def count():
    condition = maybe_filter()
    return lambda client: client.count(NAME, condition).count


def query():
    options = dict(query_request(), query_filter=maybe_filter(), with_vectors=dice.random() < 0.3)
    return lambda client: plain(client.query_points(NAME, **options).points)


def query_batch():
    requests = [models.QueryRequest(**query_request(), filter=maybe_filter()) for _ in range(3)]
    return lambda client: [point for reply in client.query_batch_points(NAME, requests) for point in plain(reply.points)]


def same(first, second):
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, abs_tol=1e-5)
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return type(first) is type(second) and first == second


for client in (ours, local):
    client.create_collection(NAME, models.VectorParams(size=DIMENSIONS, distance=distance))
for call in [upsert() for _ in range(15)]:
    call(ours), call(local)
for field, schema in INDEXES.items():
    ours.create_payload_index(NAME, field, schema)

with_results = 0
for step in range(calls):
    draw = dice.choice([upsert, delete, change_payload, retrieve, scroll, count, query, query, query_batch])
    call = draw()
    got, expected = call(ours), call(local)
    assert same(got, expected), f"seed {seed}, call {step}, {draw.__name__}:\n{got}\n{expected}"
    with_results += isinstance(got, list) and len(got) > 0

description = ours.get_collection(NAME)
assert description.points_count == local.count(NAME).count
assert {field: index.data_type for field, index in description.payload_schema.items()} == INDEXES
print(json.dumps({"calls": step + 1, "withResults": with_results}))
