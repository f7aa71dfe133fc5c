"""Runs all-MiniLM-L6-v2 or all-mpnet-base-v2 in ONNX Runtime, on one thread, with 8-bit matrix products.

The graph is built here from the published weights, so that each token can be rounded on a scale of its own. The
runtime's own quantiser uses one scale for a batch, which leaves mpnet's vectors at a cosine of 0.88 from the float32
model's, against 0.995 here. Texts of equal length share a batch, so there is no padding and no mask.
"""
import json
from collections import defaultdict

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

BATCH_TOKENS = 512
# Without VNNI the processor adds pairs of products in 16 bits, which larger weights would overflow.
LARGEST_WEIGHT = 63
RUNTIME = "com.microsoft"
ATTENTION_NAMES = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}


class Graph:
    """A transformer's layers, from embedded tokens and a bias for each pair of positions to the last hidden state."""

    def __init__(self, config, weights):
        self.config, self.weights = config, weights
        self.nodes, self.constants = [], []

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def dense(self, state, name):
        matrix = self.weights[f"{name}.weight"].T
        column_scales = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT
        rounded = np.rint(matrix / column_scales).astype(np.int8)
        token_scales = self.node("ReduceMax", self.node("Abs", state), axes=[-1])
        scaled = self.node("Div", state, token_scales)
        product = self.node("DynamicQuantizeMatMul", scaled, rounded, column_scales, domain=RUNTIME)
        return self.node("Add", self.node("Mul", product, token_scales), self.weights[f"{name}.bias"])

    def normalise(self, state, name):
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.node("LayerNormalization", state, scale, shift, epsilon=self.config["layer_norm_eps"])

    def layer(self, state, name):
        *projections, output, norm = (f"{name}.attention.{part}" for part in ATTENTION_NAMES[self.config["model_type"]])
        projected = [self.dense(state, projection) for projection in projections]
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *projected, "", "", "bias", domain=RUNTIME, num_heads=heads)
        state = self.normalise(self.node("Add", self.dense(attended, output), state), norm)
        inner = self.node("Gelu", self.dense(state, f"{name}.intermediate.dense"), domain=RUNTIME)
        outer = self.dense(inner, f"{name}.output.dense")
        return self.normalise(self.node("Add", outer, state), f"{name}.output.LayerNorm")

    def serialise(self):
        state = self.normalise("tokens", "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            state = self.layer(state, f"encoder.layer.{number}")
        *inputs, output = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("tokens", "bias", state))
        graph = helper.make_graph(self.nodes, "encoder", inputs, [output], self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()


def relative_buckets(length):
    """MPNet's 32 classes of offset: 16 each way, exact below 8 and logarithmic from there to 128."""
    offsets = np.arange(length)[None, :] - np.arange(length)[:, None]
    distances = np.abs(offsets)
    far = 8 + (2 * np.log2(np.maximum(distances, 8) / 8)).astype(int)
    return 16 * (offsets > 0) + np.where(distances < 8, distances, np.minimum(far, 15))


class Encoder:
    def __init__(self, model, most_tokens):
        with open(hf_hub_download(model, "config.json")) as file:
            self.config = json.load(file)
        self.weights = load_file(hf_hub_download(model, "model.safetensors"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(most_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(Graph(self.config, self.weights).serialise(), options)

    def inputs(self, tokens):
        length = tokens.shape[1]
        words = self.weights["embeddings.word_embeddings.weight"][tokens]
        positions = self.weights["embeddings.position_embeddings.weight"]
        if self.config["model_type"] == "bert":
            first_segment = self.weights["embeddings.token_type_embeddings.weight"][0]
            no_bias = np.zeros((1, 1, length, length), np.float32)
            return {"tokens": words + positions[:length] + first_segment, "bias": no_bias}
        bias = self.weights["encoder.relative_attention_bias.weight"][relative_buckets(length)]
        # MPNet numbers its positions from two.
        return {"tokens": words + positions[2 : 2 + length], "bias": np.ascontiguousarray(bias.transpose(2, 0, 1)[None])}

    def embed(self, texts):
        """A vector of unit length for each text: the mean of its tokens' last states."""
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            rows_by_length[len(ids)].append(row)
        vectors = np.empty((len(texts), self.config["hidden_size"]), np.float32)
        for length, rows in rows_by_length.items():
            step = max(1, BATCH_TOKENS // length)
            for start in range(0, len(rows), step):
                batch = rows[start : start + step]
                (states,) = self.session.run(None, self.inputs(np.array([tokens[row] for row in batch])))
                vectors[batch] = states.mean(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
