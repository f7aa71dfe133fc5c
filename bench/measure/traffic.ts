import type { IoEvent } from '../../dist/index.js';

export interface Traffic {
  requests: number;
  readBytes: number;
  writeBytes: number;
}

/** Counts the reads and writes that a database reports to `onIo`. */
export class TrafficCounter {
  private totals = { requests: 0, read: 0, write: 0 };

  readonly onIo = ({ op, length }: IoEvent): void => {
    if (op !== 'read' && op !== 'write') return;
    this.totals.requests++;
    this.totals[op] += length;
  };

  reset(): void {
    this.totals = { requests: 0, read: 0, write: 0 };
  }

  per(operations: number): Traffic {
    const { requests, read, write } = this.totals;
    return { requests: requests / operations, readBytes: read / operations, writeBytes: write / operations };
  }
}
