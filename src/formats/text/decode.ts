import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';

/** How much of a file's start `decoderFor` looks at. */
export const headBytes = 1024;

/** The Encoding Standard's decoder for a file that begins with `head`. A byte-order mark overrides `encoding`. */
export function decoderFor(head: Uint8Array, encoding?: string, fatal = true): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(head) ?? encoding ?? unmarked(head.subarray(0, headBytes)), { fatal });
}

/** Release 1.0 read UTF-16 with no mark, so such files must stay readable. In them every other byte of ASCII is zero. */
function unmarked(head: Uint8Array): string {
  const [even, odd] = [0, 1].map((parity) => head.filter((byte, index) => byte === 0 && index % 2 === parity).length);
  if (Math.max(even, odd) < head.length / 4 || Math.min(even, odd) > head.length / 50) return 'utf-8';
  return odd > even ? 'utf-16le' : 'utf-16be';
}
