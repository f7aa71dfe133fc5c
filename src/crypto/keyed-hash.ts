import { HASH_WORDS, textHashKernel } from '../kernels/text-hashes.js';

export { HASH_WORDS };

/**
 * Hashes ids and keywords to a fixed width, under a key, so that nobody can craft a collision. It is SHA-256 over the
 * key and then the text; cutting the digest short rules out length extension, and it costs a third of an HMAC call.
 */
export class KeyedHash {
  private readonly kernel = textHashKernel();
  private readonly prefix: string;

  constructor(key: Uint8Array) {
    this.prefix = Buffer.from(key).toString('base64url', 0, 24);
  }

  /** `text` must be well formed, or two strings would share their UTF-8. */
  into(text: string, words: Uint32Array, offset: number): void {
    this.kernel.hashTexts(this.prefix, [text], words, offset);
  }

  /** Faster than one text at a time. */
  all(texts: readonly string[]): Uint32Array {
    const words = new Uint32Array(texts.length * HASH_WORDS);
    this.kernel.hashTexts(this.prefix, texts, words, 0);
    return words;
  }
}
