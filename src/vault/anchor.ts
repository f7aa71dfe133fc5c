import { OnyxError } from '../errors.js';

/**
 * A tiny compare-and-swap store that the host cannot rewind. Onyx keeps the number and hash of its last commits there,
 * and so detects an older copy of the database. Names and values hold no user data. One anchor can serve many databases.
 * A call that takes more than 15 seconds counts as failed.
 */
export interface Anchor {
  /** The value stored under a name, or undefined (or null) if there is none. */
  read(name: string): Promise<Uint8Array | undefined | null> | Uint8Array | undefined | null;
  /** Durably stores `next` if the value is still `old` (undefined for none), and says whether it did. */
  compareAndSwap(name: string, old: Uint8Array | undefined, next: Uint8Array): Promise<boolean> | boolean;
}

/** One that also knows whether a writer has been elected. An open asks it before it takes a lock away from anyone. */
export interface ElectingAnchor extends Anchor {
  checkMayWrite?(databaseId: string): Promise<void>;
}

export function sameValue(left: Uint8Array | undefined, right: Uint8Array | undefined): boolean {
  return left && right ? Buffer.compare(left, right) === 0 : left === right;
}

export function memoryAnchor(): Anchor {
  const values = new Map<string, Uint8Array>();
  return {
    read: (name) => values.get(name),
    compareAndSwap(name, old, next) {
      const same = sameValue(values.get(name), old);
      if (same) values.set(name, next);
      return same;
    },
  };
}

/** A commit: its number, and a SHA-256 in hexadecimal that tells it from any other with that number. */
export interface CommitId {
  commit: number;
  hash: string;
}

/** How a commit found on disk stands to the anchor's. */
export type Standing = 'first' | 'same' | 'ahead' | 'behind';

const NUMBER_BYTES = 8;
const MARK_BYTES = NUMBER_BYTES + 32 + 1;

/** Far above what any working store takes. A swap that lands later is harmless: its commit is on disk by then. */
export const ANCHOR_DEADLINE_MS = 15_000;

/** Without a deadline, an anchor that never answers would hold up writes and `close` for ever. */
async function inTime<Result>(answer: Promise<Result> | Result): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no reply in ${ANCHOR_DEADLINE_MS / 1000} s`)), ANCHOR_DEADLINE_MS);
  });
  return Promise.race([answer, late]).finally(() => clearTimeout(timer));
}

async function askAnchor<Result>(request: () => Promise<Result> | Result): Promise<Result> {
  try {
    return await inTime(request());
  } catch (cause) {
    if (cause instanceof OnyxError && cause.code !== 'NOT_FOUND') throw cause;
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new OnyxError('IO', `The anchor does not answer: ${reason}`, { cause });
  }
}

function movedByAnother(): OnyxError {
  return new OnyxError('ROLLED_BACK', 'Another copy of this database has moved the anchor. Use one copy at a time.');
}

/** One name in the anchor: a commit, and whether a clean close sealed the trees at it. */
export class AnchorMark {
  private readonly anchor: Anchor;
  private readonly name: string;
  private value: Buffer | undefined;

  private constructor(anchor: Anchor, name: string, value: Buffer | undefined) {
    this.anchor = anchor;
    this.name = name;
    this.value = value;
  }

  static async read(anchor: Anchor, name: string): Promise<AnchorMark> {
    const value = await askAnchor(() => anchor.read(name));
    if (value && value.length !== MARK_BYTES) {
      throw new OnyxError('CORRUPT', `The anchor's value for ${name} is not one that Onyx stored.`);
    }
    return new AnchorMark(anchor, name, value ? Buffer.from(value) : undefined);
  }

  get commit(): number {
    return this.value ? Number(this.value.readBigUInt64LE(0)) : 0;
  }

  get hash(): string {
    return this.value?.toString('hex', NUMBER_BYTES, MARK_BYTES - 1) ?? '';
  }

  get isEmpty(): boolean {
    return !this.value;
  }

  get sealed(): boolean {
    return this.value?.at(-1) === 1;
  }

  /**
   * The number that a restored copy commits first. The abandoned history may hold one commit that the anchor never
   * heard of, so two above the anchor's is above all of it.
   */
  get commitAfterRollback(): number {
    return this.commit + 2;
  }

  standingOf({ commit, hash }: CommitId): Standing {
    if (!this.value) return 'first';
    if (commit > this.commit) return 'ahead';
    return commit === this.commit && hash === this.hash ? 'same' : 'behind';
  }

  /** The error for a commit that is `behind`. */
  refusalOf(subject: string, { commit }: CommitId): OnyxError {
    const standing =
      commit < this.commit
        ? `is older than the anchor knows it: it is at commit ${commit}, and the anchor at ${this.commit}`
        : `is a backup or a fork of what the anchor knows: both are at commit ${commit}, but they differ`;
    return rolledBack(`${subject} ${standing}.`);
  }

  /** Fails if the anchor no longer holds what this process last saw there. */
  async confirm(): Promise<void> {
    if (!sameValue((await AnchorMark.read(this.anchor, this.name)).value, this.value)) throw movedByAnother();
  }

  async moveTo({ commit, hash }: CommitId, sealed = false): Promise<void> {
    const next = Buffer.alloc(MARK_BYTES);
    next.writeBigUInt64LE(BigInt(commit));
    next.write(hash, NUMBER_BYTES, 'hex');
    next[MARK_BYTES - 1] = sealed ? 1 : 0;
    // An anchor that reports a lost race by throwing returns nothing, so only a plain false means refusal.
    if ((await askAnchor(() => this.anchor.compareAndSwap(this.name, this.value, next))) === false) {
      throw movedByAnother();
    }
    this.value = next;
  }
}

export function rolledBack(what: string): OnyxError {
  return new OnyxError(
    'ROLLED_BACK',
    `${what} If you did this on purpose, as in restoring a backup, open it once with acceptRollback (--accept-rollback).`,
  );
}
