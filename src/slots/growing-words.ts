const FIRST_ROOM = 1024;

/** A list of 32-bit numbers whose length is not known in advance. */
export class GrowingWords {
  length = 0;
  private room: Uint32Array;

  constructor(expected = 0) {
    this.room = new Uint32Array(Math.max(FIRST_ROOM, expected));
  }

  /** A view, which is valid until the next `push`. */
  get words(): Uint32Array {
    return this.room.subarray(0, this.length);
  }

  push(word: number): void {
    if (this.length === this.room.length) {
      const larger = new Uint32Array(Math.ceil(1.5 * this.length));
      larger.set(this.room);
      this.room = larger;
    }
    this.room[this.length++] = word;
  }
}
