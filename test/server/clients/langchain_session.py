"""Runs langchain-qdrant over the server in each of its modes, and prints those that passed.

Usage: langchain_session.py URL
"""

import json
import sys

import stand_ins
from langchain_core.embeddings import Embeddings
from langchain_qdrant import QdrantVectorStore, RetrievalMode, SparseEmbeddings, SparseVector
from qdrant_client import models

TEXTS = ["red apple pie", "red apple tart", "red car", "the socket failed with ERR_CONN_RESET", "blue " + "sea " * 5000]
METADATA = [{"source": source, "year": 2020 + row} for row, source in enumerate(["a", ["a", "b"], "b", "c", "c"])]


class Dense(Embeddings):
    def embed_query(self, text):
        return stand_ins.dense(text)

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


class Sparse(SparseEmbeddings):
    def embed_query(self, text):
        indices, values = stand_ins.sparse(text)
        return SparseVector(indices=indices, values=values)

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def texts_of(documents):
    return [document.page_content for document in documents]


def where(key, **test):
    return models.Filter(must=[models.FieldCondition(key=f"metadata.{key}", **test)])


def run(mode):
    options = dict(url=sys.argv[1], collection_name=mode.value, retrieval_mode=mode, sparse_embedding=Sparse())
    QdrantVectorStore.from_texts(TEXTS, Dense(), METADATA, **options)
    store = QdrantVectorStore.from_existing_collection(embedding=Dense(), **options)
    assert texts_of(store.similarity_search("apple pie", k=2)) == TEXTS[:2]
    assert texts_of(store.similarity_search("red apple", filter=where("source", match=models.MatchValue(value="b")))) == TEXTS[1:3]
    assert texts_of(store.similarity_search("sea", filter=where("year", range=models.Range(gte=2024)))) == TEXTS[4:]
    if mode == RetrievalMode.SPARSE:
        assert texts_of(store.similarity_search("ERR_CONN_RESET")) == [TEXTS[3]]
    if mode == RetrievalMode.HYBRID:
        for fusion in (models.Fusion.RRF, models.Fusion.DBSF):
            found = store.similarity_search("red ERR_CONN_RESET", k=4, hybrid_fusion=models.FusionQuery(fusion=fusion))
            assert set(texts_of(found)) == set(TEXTS[:4])
    if mode == RetrievalMode.DENSE:
        assert len(store.max_marginal_relevance_search("red apple pie", k=2, lambda_mult=0.3)) == 2
    [added] = store.add_texts(["green pear"])
    assert texts_of(store.get_by_ids([added])) == ["green pear"]
    assert store.delete([added])
    assert store.get_by_ids([added]) == []
    return mode.value


print(json.dumps([run(mode) for mode in RetrievalMode]))
