import { hash } from 'node:crypto';
import { nativeAddon } from './addon.js';

/** A hash is this many 32-bit words: 96 bits, so a billion values collide with a chance below 2^-36. */
export const HASH_WORDS = 3;

export interface TextHashKernel {
  /** For each text, the first words, big-endian, of SHA-256 over the key and then the text. A key is 32 ASCII letters. */
  hashTexts(key: string, texts: readonly string[], into: Uint32Array, offset: number): void;
}

function hashText(key: string, text: string, into: Uint32Array, offset: number): void {
  const digest = hash('sha256', key + text, 'binary');
  for (let word = 0, at = 0; word < HASH_WORDS; word++, at += 4) {
    const high = (digest.charCodeAt(at) << 24) | (digest.charCodeAt(at + 1) << 16);
    into[offset + word] = high | (digest.charCodeAt(at + 2) << 8) | digest.charCodeAt(at + 3);
  }
}

export const portableTextHashKernel: TextHashKernel = {
  hashTexts(key, texts, into, offset): void {
    for (let index = 0; index < texts.length; index++) hashText(key, texts[index], into, offset + index * HASH_WORDS);
  },
};

export function textHashKernel(): TextHashKernel {
  return nativeAddon<TextHashKernel>() ?? portableTextHashKernel;
}
