"""Runs Python's mem0 over the server, and prints what is left. Its four models have local stand-ins: the embedder, the
LLM, the encoder of keywords and the finder of entities.

Usage: mem0_session.py URL
"""

import json
import os
import re
import sys
from array import array
from types import SimpleNamespace
from unittest.mock import patch

import stand_ins

os.environ["MEM0_TELEMETRY"] = "false"


def encode_keywords(texts):
    for indices, values in map(stand_ins.sparse, texts):
        yield SimpleNamespace(indices=array("L", indices), values=array("f", values))


def find_entities(text):
    return [("QUOTED", name) for name in re.findall('"([^"]+)"', text)]


from qdrant_client import QdrantClient

sys.modules["spacy"] = None
sys.modules["fastembed"] = SimpleNamespace(SparseTextEmbedding=lambda **_: SimpleNamespace(embed=encode_keywords))

import mem0.memory.main
from mem0.utils.factory import EmbedderFactory, LlmFactory

mem0.memory.main.extract_entities = find_entities
mem0.memory.main.extract_entities_batch = lambda texts: [find_entities(text) for text in texts]
embedder = SimpleNamespace(
    embed=lambda text, _action=None: stand_ins.dense(text),
    embed_batch=lambda texts, _action=None: [stand_ins.dense(text) for text in texts],
)
llm = SimpleNamespace()
client = QdrantClient(url=sys.argv[1])
config = {"client": client, "collection_name": "memories", "embedding_model_dims": stand_ins.DIMENSIONS}
with patch.object(EmbedderFactory, "create", return_value=embedder), patch.object(LlmFactory, "create", return_value=llm):
    memory = mem0.Memory.from_config({"vector_store": {"provider": "qdrant", "config": config}})


def remember(text, user, **metadata):
    llm.generate_response = lambda **_: json.dumps({"memory": [{"id": "0", "text": text}]})
    return memory.add(text, user_id=user, metadata=metadata)["results"][0]["id"]


def found(query, **filters):
    return [hit["id"] for hit in memory.search(query, filters={"user_id": "u1", **filters}, threshold=0)["results"]]


tea = remember("likes green tea", "u1", topic=["food", "drink"])
chess = remember("plays chess and likes puzzles E4-E5", "u1", topic="games")
remember("likes green tea too", "u2")
assert found("likes green tea") == [tea, chess]
assert found("likes green tea", topic="games") == [chess]
assert found("likes green tea", topic={"nin": ["games", "food"]}) == [tea]
assert [hit.id for hit in memory.vector_store.keyword_search("E4-E5", filters={"user_id": "u1"})] == [chess]
memory.update(chess, "plays go")
assert memory.get(chess)["memory"] == "plays go"
memory.delete(tea)
assert [each["id"] for each in memory.get_all(filters={"user_id": "u1"})["results"]] == [chess]
memory.delete_all(user_id="u1")
left = [point.payload["data"] for point in client.scroll("memories")[0]]

# An entity's record lists all its memories, and mem0 would hide it if that grew too large to be written.
ids = {remember(f'climbed "Mount Fuji" on day {day}', "u3") for day in range(600)}
[entity] = memory.entity_store.list(filters={"user_id": "u3"}, top_k=10000)[0]
assert set(entity.payload["linked_memory_ids"]) == ids
assert {each["id"] for each in memory.get_all(filters={"user_id": "u3"}, top_k=1000)["results"]} == ids
print(json.dumps({"left": left, "linked": len(ids)}))
