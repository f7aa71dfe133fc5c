// One of the processes that share a database. Each holds it open as a replica, and the one that wins the election makes
// that same open database the writer, with its trees as they are. Two loops run here: one watches who has the seat, and
// one changes this process's role to match.
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Standby } from '../database/replica/standby.js';
import { hasCode } from '../errors.js';
import type { Election, Seat, Term } from './election.js';
import { deposed } from './etcd-anchor.js';
import { Peer } from './peer-link.js';

const WATCH_MS = 150;
/** A process that is loading, or lags, leaves an empty seat to the others for this long. */
const HANDICAP_MS = 1000;
const MOST_LAG_SECONDS = 5;

export interface Address {
  host: string;
  port: number;
}

/** What a writer leaves in etcd. The salt makes the key of its link its own. */
interface Notice extends Address {
  salt: string;
}

export type MemberEvent = 'became the writer' | 'stopped being the writer' | 'cannot become the writer';

export interface Candidacy {
  address: Address;
  isLoaded: () => boolean;
  report: (event: MemberEvent, error?: unknown) => void;
}

export class Member {
  /** The way to the writer, if that is another process. */
  peer: Peer | undefined;
  private seat: Seat | undefined;
  private emptySince = performance.now();
  private term: Term | undefined;
  private readonly salt = randomBytes(32);
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly leaving = new AbortController();
  private running: Promise<void> | undefined;

  constructor(
    private readonly standby: Standby,
    private readonly election: Election,
  ) {}

  get isWriter(): boolean {
    return this.term !== undefined && this.standby.canWrite;
  }

  /** The term of the writer, whoever that is. */
  get termNumber(): string | undefined {
    return this.term?.number ?? this.seat?.term;
  }

  readonly linkKey = (): Buffer => this.standby.linkKey(this.salt);

  /** Without a candidacy it only watches. */
  start(candidacy?: Candidacy): void {
    void this.watch();
    this.running = candidacy && this.stand(candidacy);
  }

  /** Settles when the writer may have changed, and in any case soon. */
  async nextChange(): Promise<void> {
    await once(this.changes, 'change', { signal: AbortSignal.timeout(WATCH_MS) }).catch(() => undefined);
  }

  /** Fails unless etcd says, after this call has begun, that this process has the seat. */
  async confirm(): Promise<void> {
    if (!this.term) throw deposed();
    // Reads share requests, and those of a term's anchor are fenced.
    await this.term.anchor.read(`${this.standby.databaseId}/manifest`);
  }

  /** Keeps the seat, if it has it, while `finish` closes the database. */
  async leave(finish: () => Promise<void>): Promise<void> {
    this.leaving.abort();
    await this.running;
    try {
      await finish();
    } finally {
      this.peer?.close();
      await this.term?.resign();
    }
  }

  private get isLeaving(): boolean {
    return this.leaving.signal.aborted;
  }

  private pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.leaving.signal }).catch(() => undefined);
  }

  /** While etcd is silent, the last writer that it named is still the best guess. */
  private async watch(): Promise<void> {
    while (!this.isLeaving) {
      const { term } = this;
      try {
        const seat = await this.election.seat();
        this.note(seat);
        // A term that began during the request may not show in its answer.
        if (term && term === this.term && seat?.term !== term.number) this.term = undefined;
        this.changes.emit('change');
      } catch {
        // The replica's own reads of the anchor report that.
      }
      await this.pause(WATCH_MS);
    }
  }

  private note(seat: Seat | undefined): void {
    if (seat?.term === this.seat?.term) return;
    this.seat = seat;
    this.emptySince = performance.now();
    this.peer?.close();
    this.peer = undefined;
    if (!seat) return;
    const { host, port, salt } = JSON.parse(seat.notice) as Notice;
    const saltBytes = Buffer.from(salt, 'hex');
    if (!saltBytes.equals(this.salt)) this.peer = new Peer({ host, port }, () => this.standby.linkKey(saltBytes));
  }

  private isDue({ isLoaded }: Candidacy): boolean {
    const isFit = isLoaded() && this.standby.lagSeconds < MOST_LAG_SECONDS;
    return !this.seat && (isFit || performance.now() - this.emptySince > HANDICAP_MS);
  }

  private async stand(candidacy: Candidacy): Promise<void> {
    const notice: Notice = { ...candidacy.address, salt: this.salt.toString('hex') };
    while (!this.isLeaving) {
      await this.nextChange();
      if (this.isLeaving || !this.isDue(candidacy)) continue;
      const term = await this.election.campaign(JSON.stringify(notice)).catch(() => undefined);
      if (term) await this.serveTerm(term, candidacy);
    }
  }

  private async serveTerm(term: Term, { report }: Candidacy): Promise<void> {
    this.term = term;
    try {
      await this.takeOver(term);
    } catch (error) {
      report('cannot become the writer', error);
      this.term = undefined;
      await term.resign();
      return this.pause(2 * HANDICAP_MS);
    }
    report('became the writer');
    this.changes.emit('change');
    // A commit that ended in doubt stops all writes until the vault is opened again, which a new term does.
    while (this.term === term && this.standby.canWrite && !this.isLeaving) await this.nextChange();
    if (this.isLeaving) return;
    this.term = undefined;
    await Promise.all([this.standby.stepDown(), term.resign()]);
    report('stopped being the writer');
  }

  /** The last writer of a directory may need a moment to let go of its lock. */
  private async takeOver(term: Term): Promise<void> {
    const deadline = performance.now() + 1000 * this.election.leaseSeconds;
    for (;;) {
      try {
        return await this.standby.takeOver(term.anchor);
      } catch (error) {
        if (!hasCode(error, 'LOCKED') || this.term !== term || this.isLeaving || performance.now() > deadline)
          throw error;
        await this.pause(WATCH_MS);
      }
    }
  }
}
