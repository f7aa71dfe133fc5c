"""Runs LlamaIndex's Qdrant store over the server, dense and hybrid, and prints the modes that passed.

Usage: llamaindex_session.py URL
"""

import json
import sys

import stand_ins
from llama_index.core import Document, StorageContext, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient

TEXTS = ["red apple pie", "red car", "the socket failed with ERR_CONN_RESET", "blue " + "sea " * 900 + "shore"]


class Dense(BaseEmbedding):
    def _get_text_embedding(self, text):
        return stand_ins.dense(text)

    def _get_query_embedding(self, query):
        return stand_ins.dense(query)

    async def _aget_query_embedding(self, query):
        return stand_ins.dense(query)


def sparse(texts):
    return tuple(list(column) for column in zip(*map(stand_ins.sparse, texts)))


def run(mode):
    hybrid = dict(enable_hybrid=True, sparse_doc_fn=sparse, sparse_query_fn=sparse) if mode == "hybrid" else {}
    store = QdrantVectorStore(mode, client=QdrantClient(url=sys.argv[1]), **hybrid)
    documents = [
        Document(text=text, id_=f"document-{row}", metadata={"year": 2020 + row, "topic": f"topic {row}", "tags": ["all", f"t{row}"]}, excluded_embed_metadata_keys=["year", "topic", "tags"])
        for row, text in enumerate(TEXTS)
    ]
    index = VectorStoreIndex.from_documents(
        documents,
        storage_context=StorageContext.from_defaults(vector_store=store),
        embed_model=Dense(),
        transformations=[SentenceSplitter(tokenizer=str.split, chunk_size=2048)],
    )

    def found(query, *conditions, count=4):
        filters = MetadataFilters(filters=[MetadataFilter(key=key, operator=operator, value=value) for key, operator, value in conditions])
        retriever = index.as_retriever(similarity_top_k=count, vector_store_query_mode=mode, filters=filters if conditions else None)
        return [node.text for node in retriever.retrieve(query)]

    assert found("red apple", count=2) == TEXTS[:2]
    assert found("red", ("year", ">", 2020), ("year", "<=", 2021)) == [TEXTS[1]]
    assert found("red", ("tags", "in", ["t0", "t1"]), ("year", "!=", 2021)) == [TEXTS[0]]
    assert found("sea", ("topic", "text_match", "ic 3")) == [TEXTS[3]]
    assert found("red car", ("missing", "is_empty", None), count=1) == [TEXTS[1]]
    if mode == "hybrid":
        assert TEXTS[2] in found("car ERR_CONN_RESET", count=2)
    index.delete_ref_doc("document-0")
    nodes = store.get_nodes()
    assert sorted(node.text for node in nodes) == sorted(TEXTS[1:])
    store.delete_nodes([nodes[0].node_id])
    assert len(store.get_nodes()) == 2
    store.clear()
    return mode


print(json.dumps([run("default"), run("hybrid")]))
