import type { TreeShape } from './shape.js';

/**
 * Where the buckets on disk are. They lie in post-order, children before their parent, which is the order in which a
 * load can fill them: so it only ever appends. Bucket `n` starts at byte `n * bucketBytes`.
 */
export class TreeLayout {
  /** The levels on disk. Tier 0 is the first level that is not cached, and the last tier holds the leaves. */
  readonly tiers: number;
  /** Z + S */
  readonly slots: number;
  /** For each tier, the leaves under one of its buckets. */
  readonly leavesUnder: Int32Array;
  private readonly bucketsUnder: Int32Array;

  constructor(private readonly shape: TreeShape) {
    const { arity, depth, cachedLevels } = shape;
    this.tiers = depth + 1 - cachedLevels;
    this.slots = shape.bucketBlocks + shape.dummySlots;
    this.leavesUnder = Int32Array.from({ length: this.tiers }, (_, tier) => arity ** (this.tiers - 1 - tier));
    this.bucketsUnder = this.leavesUnder.map((leaves) => (leaves * arity - 1) / (arity - 1));
  }

  /** P(leaf, level) of the paper. */
  bucketAt(tier: number, leaf: number): number {
    let before = 0;
    let rest = leaf;
    for (let above = 0; above <= tier; above++) {
      const elder = (rest / this.leavesUnder[above]) | 0;
      before += elder * this.bucketsUnder[above];
      rest -= elder * this.leavesUnder[above];
    }
    return before + this.bucketsUnder[tier] - 1;
  }

  /** The leftmost leaf under the same bucket. */
  firstLeaf(tier: number, leaf: number): number {
    return leaf - (leaf % this.leavesUnder[tier]);
  }

  /** ReverseDigits of Algorithm 2. The first digit counts the root's children, which in a forest are not d. */
  evictionLeaf(eviction: number): number {
    const { arity, depth, leaves } = this.shape;
    const rootArity = leaves / arity ** (depth - 1);
    let leaf = eviction % rootArity;
    for (let digit = 1, rest = Math.floor(eviction / rootArity); digit < depth; digit++) {
      leaf = leaf * arity + (rest % arity);
      rest = Math.floor(rest / arity);
    }
    return leaf;
  }
}
