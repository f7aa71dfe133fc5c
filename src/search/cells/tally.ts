const HEAD_WORDS = 4;
const [COUNT, ARRIVALS, FINGERPRINT, ROOT] = [0, 1, 2, 3];

const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);

function widened(half: number): number {
  asBits[0] = half << 16;
  return asFloat[0];
}

function narrowed(value: number): number {
  asFloat[0] = value;
  return (asBits[0] + 0x8000) >>> 16;
}

/** What a cell remembers of the records that came to it lately: enough to tell whether they lie to one side. */
export class Tally {
  private readonly words: Uint32Array;
  private readonly floats: Float32Array;
  /** The sum of their residuals, as bfloat16. Its rounding is far below the noise of so few records. */
  private readonly sums: Uint16Array;

  constructor(readonly bytes: Uint8Array) {
    const { buffer, byteOffset, length } = bytes;
    this.words = new Uint32Array(buffer, byteOffset, HEAD_WORDS);
    this.floats = new Float32Array(buffer, byteOffset, HEAD_WORDS);
    this.sums = new Uint16Array(buffer, byteOffset + 4 * HEAD_WORDS, length / 2 - 2 * HEAD_WORDS);
  }

  static bytesFor(width: number): number {
    return 4 * HEAD_WORDS + 2 * width;
  }

  /** The records in the sums. */
  get count(): number {
    return this.words[COUNT];
  }

  /** The records since the cell was founded, or last gave rise to another. */
  get arrivals(): number {
    return this.words[ARRIVALS];
  }

  /** That of the last record. */
  get fingerprint(): number {
    return this.words[FINGERPRINT];
  }

  set fingerprint(fingerprint: number) {
    this.words[FINGERPRINT] = fingerprint;
  }

  /** Adds a point. Returns |Σ residual|² / Σ |residual|², which is near 1 if they scatter, and `count` if they agree. */
  add(point: Float32Array, centre: Float32Array): number {
    const { sums, floats } = this;
    let squares = floats[ROOT] ** 2;
    let sumSquares = 0;
    for (let at = 0; at < sums.length; at++) {
      const residual = point[at] - centre[at];
      const sum = widened(sums[at]) + residual;
      sums[at] = narrowed(sum);
      squares += residual * residual;
      sumSquares += sum * sum;
    }
    floats[ROOT] = Math.sqrt(squares);
    this.words[COUNT]++;
    this.words[ARRIVALS]++;
    return squares > 0 ? sumSquares / squares : 0;
  }

  /** The mean of the points in the sums. */
  mean(centre: Float32Array): Float32Array {
    const { sums, count } = this;
    return centre.map((value, at) => value + widened(sums[at]) / count);
  }

  /** Empties the sums, and goes on counting arrivals. */
  restart(): void {
    this.words[COUNT] = 0;
    this.floats[ROOT] = 0;
    this.sums.fill(0);
  }

  clear(): void {
    this.bytes.fill(0);
  }
}
