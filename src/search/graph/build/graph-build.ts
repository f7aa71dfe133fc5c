import { bytesOf } from '../../../crypto/byte-stream.js';
import { decoded, type VectorCodec } from '../../codecs/codec.js';
import type { BuildOptions, IndexBuild } from '../../index-kind.js';
import { type GraphShape, joinParts } from '../shape.js';
import { GraphBuilder } from './builder.js';

/** Translates between what the vault stores and the floats and edges that `GraphBuilder` works on. */
export class GraphBuild implements IndexBuild {
  readonly wantsRecords = true;
  private readonly builder: GraphBuilder;
  private readonly codec: VectorCodec;
  private readonly keepsEdges: boolean;
  private readonly vector: Float32Array;
  private readonly edges: Uint32Array;

  /** With `keepsEdges`, the old parts begin with edges of this graph's degree, so it is mended rather than made anew. */
  constructor(shape: GraphShape, codec: VectorCodec, keepsEdges: boolean, options: BuildOptions) {
    const { workBytes, model, onProgress, signal } = options;
    this.builder = GraphBuilder.start({ shape, workBytes, quantizers: model, onProgress, signal });
    this.codec = codec;
    this.keepsEdges = keepsEdges;
    this.vector = new Float32Array(shape.dimensions);
    this.edges = new Uint32Array(shape.degree);
  }

  get model(): Uint8Array {
    return this.builder.quantizers;
  }

  keep(slot: number, vector: Uint8Array, part: Uint8Array): void {
    this.add(slot, vector, this.keepsEdges ? this.edgesIn(part) : undefined);
  }

  forget(slot: number, part: Uint8Array): void {
    if (this.keepsEdges) this.builder.addDead(slot, this.edgesIn(part));
  }

  add(slot: number, vector: Uint8Array, edges?: Uint32Array): void {
    this.codec.decode(vector, 1, this.vector);
    this.builder.add(slot, this.vector, edges);
  }

  finish(): Promise<void> {
    return this.builder.build();
  }

  async encode(firstSlot: number, count: number, vectors: Uint8Array): Promise<Uint8Array> {
    const degree = this.edges.length;
    const { hintRows, pruningRows } = await this.builder.encode(decoded(this.codec, vectors, count), count);
    const edges = this.builder.edges.subarray(firstSlot * degree, (firstSlot + count) * degree);
    return joinParts(count, [bytesOf(edges), pruningRows, hintRows]);
  }

  close(): Promise<void> {
    return this.builder.close();
  }

  private edgesIn(part: Uint8Array): Uint32Array {
    bytesOf(this.edges).set(part.subarray(0, this.edges.byteLength));
    return this.edges;
  }
}
