// A database that is open read-only. It asks the anchor what is new several times a second, and has each collection that
// is in memory catch up by itself, so that one which is loading holds up no other.
//
// When it asks follows from the clock, and what it reads from what the host has seen the writer write.

import type { Clock } from '../../clock/clock.js';
import { hasCode } from '../../errors.js';
import { allEnded, inBackground } from '../../promises.js';
import type { ManifestFollower } from '../../vault/replica/manifest-follower.js';
import { warnProcess, withCode } from '../../warning.js';
import type { Current, Upstream } from '../engine/current.js';
import type { EngineParts } from '../engine/engine.js';
import type { EnginePool } from '../engine/pool.js';
import { CollectionFollower } from './collection-follower.js';
import { Freshness } from './freshness.js';

export const POLL_MS = 200;
/** With many collections in memory the rounds are further apart, so that following takes a bounded share of the time. */
const POLL_MS_PER_COLLECTION = 1;

export interface ReplicaListener {
  /** Without a name, collections may have come or gone. */
  onChange(name?: string, change?: 'records' | 'settings'): void;
  onTrouble(error: unknown): void;
}

/** What a replica needs of the database that it is a part of. */
export interface ReplicaHost {
  pool: EnginePool;
  /** Settles once no create, drop or rotation is under way. */
  whenSettled(): Promise<void>;
}

const WARNING_LISTENER: ReplicaListener = {
  onChange: () => undefined,
  onTrouble(error) {
    warnProcess(`A replica cannot follow its writer, and answers from what it has. ${withCode(error)}`);
  },
};

export class Replica {
  listener = WARNING_LISTENER;
  /** See `Following`. Only a `Standby` sets these two. */
  term: object | undefined;
  isSteppingDown = false;
  readonly freshness = new Freshness((error) => {
    // `LOCKED` is a change of role, which has a report of its own.
    if (!this.isStopped && !hasCode(error, 'LOCKED')) this.listener.onTrouble(error);
  });
  host!: ReplicaHost;
  private readonly followers = new Map<string, CollectionFollower>();
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    readonly manifest: ManifestFollower,
    private readonly pollMs: number,
    private readonly clock: Clock | undefined,
  ) {
    manifest.onChange = (): void => this.listener.onChange();
  }

  start(host: ReplicaHost): void {
    this.host = host;
    this.schedule();
  }

  /** The collections' followers end with their engines. */
  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.manifest.whenIdle();
  }

  checkWritable(): void {
    if (!this.term) this.manifest.vault.checkWritable();
  }

  upstreamOf(current: Current, parts: EngineParts): Upstream {
    const follower = new CollectionFollower(current, {
      manifest: this.manifest,
      parts,
      term: () => this.term,
      isSteppingDown: () => this.isSteppingDown,
      checkWritable: () => this.checkWritable(),
      onChange: (name, change) => this.listener.onChange(name, change),
      onEnd: (ended) => {
        if (this.followers.get(ended.id) === ended) this.followers.delete(ended.id);
        this.freshness.forget(ended);
      },
    });
    this.followers.set(current.id, follower);
    return follower;
  }

  /** Catches up with everything. Even after a failure it waits for the rest. */
  async refresh(): Promise<void> {
    const steps = [this.followManifest(), ...Array.from(this.followers.values(), (one) => this.follow(one))];
    await allEnded(steps);
  }

  /** Catches up with the roster and with these collections, which are followed from then on. */
  async catchUp(names: string[]): Promise<void> {
    this.clock?.arrive();
    const { vault } = this.manifest;
    const idsOf = (): string[] => names.flatMap((name) => vault.roster.idOf(name) ?? []);
    const known = idsOf()
      .flatMap((id) => this.followers.get(id) ?? [])
      .filter(({ isInUse }) => isInUse);
    await Promise.all([this.followManifest(), ...known.map((follower) => this.follow(follower))]);
    for (const id of idsOf().filter((one) => !known.some((follower) => follower.id === one))) {
      await this.host.pool.use(id, async ({ reader }) => {
        await reader.version();
        await this.followers.get(id)?.catchUp();
      });
    }
  }

  private followManifest(): Promise<void> {
    return this.freshness.track(this.manifest, () => this.manifest.follow());
  }

  private async follow(follower: CollectionFollower): Promise<void> {
    await this.freshness.track(follower, () => follower.catchUp());
    // The pool lets go of a dropped collection's engine when that is next given back.
    const isDropped = !this.manifest.vault.roster.entry(follower.id) && this.followers.get(follower.id) === follower;
    if (isDropped && !this.isStopped) await this.host.pool.use(follower.id, async () => undefined);
  }

  private schedule(): void {
    const milliseconds = Math.max(this.pollMs, POLL_MS_PER_COLLECTION * this.followers.size);
    if (Number.isFinite(milliseconds)) this.timer = setTimeout(() => this.poll(), milliseconds).unref();
  }

  private poll(): void {
    this.clock?.arrive();
    if (this.freshness.isDue(this.manifest)) void inBackground(this.followManifest());
    for (const follower of this.followers.values()) {
      if (this.freshness.isDue(follower)) void inBackground(this.follow(follower));
    }
    this.schedule();
  }
}
