// A posting list names the documents of one segment that hold one term, in rising order, each with a weight.
//
// Its bytes are the number of postings, and then for each the gap from the document before, doubled, plus 1 if a weight
// follows. Those numbers take seven bits a byte. A weight of 1, which most words have, is left out. Another whole weight
// below 255 takes one byte, and any other takes the byte 255 and a float32.

const FLOAT_FOLLOWS = 255;
/** The most that a count or a posting takes. */
export const MOST_POSTING_BYTES = 10;

const float = new Float32Array(1);
const floatBytes = new Uint8Array(float.buffer);

function fitsByte(weight: number): boolean {
  return Number.isInteger(weight) && weight >= 0 && weight < FLOAT_FOLLOWS;
}

export function numberBytes(number: number): number {
  return Math.floor((38 - Math.clz32(number | 1)) / 7);
}

export function postingBytes(gap: number, weight: number): number {
  if (weight === 1) return numberBytes(2 * gap);
  return numberBytes(2 * gap) + (fitsByte(weight) ? 1 : 5);
}

/** Returns where it ends, as `writePosting` does. */
export function writeNumber(bytes: Uint8Array, start: number, number: number): number {
  let at = start;
  let rest = number;
  for (; rest >= 0x80; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export function writePosting(bytes: Uint8Array, start: number, gap: number, weight: number): number {
  if (weight === 1) return writeNumber(bytes, start, 2 * gap);
  const at = writeNumber(bytes, start, 2 * gap + 1);
  if (fitsByte(weight)) {
    bytes[at] = weight;
    return at + 1;
  }
  bytes[at] = FLOAT_FOLLOWS;
  float[0] = weight;
  for (let index = 0; index < 4; index++) bytes[at + 1 + index] = floatBytes[index];
  return at + 5;
}

/** The number of postings in the list that begins at `start`. */
export function countAt(bytes: Uint8Array, start: number): number {
  let count = 0;
  for (let at = start, shift = 0; ; shift += 7) {
    count |= (bytes[at] & 0x7f) << shift;
    if (bytes[at++] < 0x80) return count;
  }
}

/** Postings as plain numbers. One is used for list after list. */
export class Postings {
  count = 0;
  documents = new Uint32Array(0);
  weights = new Float32Array(0);

  /** Empties it. */
  makeRoom(count: number): void {
    this.count = 0;
    if (count <= this.documents.length) return;
    this.documents = new Uint32Array(2 * count);
    this.weights = new Float32Array(2 * count);
  }

  read(bytes: Uint8Array, start: number): this {
    const count = countAt(bytes, start);
    this.makeRoom(count);
    const { documents, weights } = this;
    let at = start + numberBytes(count);
    for (let index = 0, document = 0; index < count; index++) {
      let byte = bytes[at++];
      let code = byte & 0x7f;
      for (let shift = 7; byte >= 0x80; shift += 7) {
        byte = bytes[at++];
        code |= (byte & 0x7f) << shift;
      }
      document += code >>> 1;
      documents[index] = document;
      // Whether a weight follows is as good as random, so arithmetic is quicker here than a branch.
      const follows = code & 1;
      const weight = 1 + follows * (bytes[at - 1 + follows] - 1);
      at += follows;
      weights[index] = weight;
      if (weight !== FLOAT_FOLLOWS) continue;
      for (let place = 0; place < 4; place++) floatBytes[place] = bytes[at++];
      weights[index] = float[0];
    }
    this.count = count;
    return this;
  }

  /** Returns where the list ends. */
  write(bytes: Uint8Array, start: number): number {
    const { count, documents, weights } = this;
    let at = writeNumber(bytes, start, count);
    for (let index = 0, previous = 0; index < count; previous = documents[index++]) {
      at = writePosting(bytes, at, documents[index] - previous, weights[index]);
    }
    return at;
  }
}
