// What `onyx erase` needs of the library beyond its public API. The package does not export it.

/**
 * An option of `rotateKey`, beside a list to `rewrite`: the name of a collection to drop by the same commit. With two
 * commits, a crash between them would leave an erasure that cannot be repeated, since its name is gone.
 */
export const DROPPING: unique symbol = Symbol('dropping');

export interface Dropping {
  [DROPPING]?: string;
}
