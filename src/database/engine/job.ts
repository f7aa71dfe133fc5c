// A job makes a collection's next version while writes go on to the old one. It starts from one commit, and then follows
// the old log, repeating each later frame in the new one. Only the last few frames, and the switch, need the writer's turn.

import { Breather } from '../../breather.js';
import { inBackground } from '../../promises.js';
import { encodeChanges } from '../../vault/log/changes.js';
import { commitsBetween } from '../../vault/log/log-reader.js';
import { StagedLog } from '../../vault/log/staged-log.js';
import type { LogHead } from '../../vault/manifest/manifest.js';
import { withListedFile } from '../../vault/site.js';
import type { Vault } from '../../vault/vault.js';
import type { Report } from '../api/progress.js';
import type { BackgroundTask } from '../api/types.js';
import type { Resources } from '../planning/capacity.js';
import { canCheckpoint, rewriteMicroseconds } from '../planning/write-route.js';
import type { NextVersion } from '../rewrite/next-version.js';
import type { Rewrite, Rewriter } from '../rewrite/rewriter.js';
import { asEntries } from '../schema/entries.js';
import type { Version } from '../stored/version.js';
import { type Phases, Throttle } from './throttle.js';

/** What is left of the old log when the job asks for the writer's turn. */
const NEARLY_LEVEL_BYTES = 2 ** 20;

const PHASES: Record<'fold' | 'train' | 'rebuild', Phases & { cost: number }> = {
  fold: { reading: 0, writing: 0.85, loading: 0, cost: 0.2 },
  train: { reading: 0.3, writing: 0.55, loading: 0, cost: 0.6 },
  rebuild: { reading: 0.25, writing: 0.35, loading: 0.3, cost: 1.5 },
};

export interface JobParts {
  vault: Vault;
  rewriter: Rewriter;
  resources: Resources;
  report: Report;
}

export interface JobOrder {
  task: BackgroundTask;
  from: Version;
  /** Set if a caller asked for it. Else it is upkeep. */
  request?: Rewrite;
  isInUse: () => boolean;
}

function throttleFor({ task, from, isInUse }: JobOrder, { clock }: Resources): Throttle {
  const inPlace = canCheckpoint(from.layout) && (task === 'checkpoint' || task === 'training');
  const phases = PHASES[inPlace ? (task === 'checkpoint' ? 'fold' : 'train') : 'rebuild'];
  const milliseconds = (phases.cost * rewriteMicroseconds(from)) / 1000;
  const readBytes = (inPlace ? 1 : 2) * from.entry.snapshots[0].bytes;
  return new Throttle(phases, { milliseconds, readBytes }, isInUse, clock);
}

export class Job {
  readonly throttle: Throttle;
  /** Settles when the job has nearly caught up, or has failed. It never rejects. */
  readonly ready: Promise<void>;
  private readonly working: Promise<void>;
  private readonly stop = new AbortController();
  private readonly wake = new AbortController();
  private staged: { next: NextVersion; log: StagedLog } | undefined;
  private followed: LogHead;
  /** False once a frame has not fitted the new version. */
  private hasRoom = true;

  constructor(
    readonly order: JobOrder,
    private readonly parts: JobParts,
  ) {
    this.throttle = throttleFor(order, parts.resources);
    this.followed = order.from.head;
    this.working = inBackground(this.work());
    const wake = (): void => this.wake.abort();
    this.ready = this.working.then(wake, wake);
  }

  /** Holds back a write that takes this share of the room that is left, but not beyond the moment that the job is ready. */
  async holdBack(share: number): Promise<void> {
    const delay = this.throttle.delayFor(share);
    if (delay >= 1) await this.throttle.timer.sleep(delay, this.wake.signal);
  }

  /**
   * The next version, level with the old one; or undefined if the writes made meanwhile do not fit it. The caller is
   * the writer. Unless it gets a version, nothing is left on the disk.
   */
  async finish(): Promise<NextVersion | undefined> {
    this.throttle.hurry();
    try {
      await this.working;
      await this.catchUp();
      if (this.staged && this.hasRoom) return await this.listed(this.staged.next, this.staged.log);
    } catch (error) {
      await this.cancel();
      throw error;
    }
    await this.cancel();
    return undefined;
  }

  /** Stops the work, and removes what it has made. */
  async cancel(): Promise<void> {
    this.stop.abort();
    await this.ready;
    if (this.staged) await this.parts.rewriter.abandon(this.staged.next);
    this.staged = undefined;
  }

  private async work(): Promise<void> {
    const { task, from, request } = this.order;
    const { vault, rewriter } = this.parts;
    const { signal } = this.stop;
    const report: Report = (phase, done, total) => {
      this.throttle.report(phase, done, total);
      this.parts.report(phase, done, total, task);
    };
    const rest = (bytes: number): Promise<void> => {
      signal.throwIfAborted();
      return this.throttle.rest(bytes);
    };
    const supervision = { report, signal, rest };
    const next = await (request
      ? rewriter.rewrite(from, request, 'always', supervision)
      : rewriter.upkeep(from, task, 'always', supervision));
    this.staged = { next, log: new StagedLog(vault.site, next.version.entry) };
    const log = await vault.log(from.entry.id);
    while (this.hasRoom && log.head.bytes - this.followed.bytes > NEARLY_LEVEL_BYTES) await this.catchUp();
  }

  private async catchUp(): Promise<void> {
    const { vault } = this.parts;
    const { entry, layout } = this.order.from;
    const { head } = await vault.log(entry.id);
    const { staged } = this;
    if (!staged || !this.hasRoom || head.bytes === this.followed.bytes) return;
    const breather = new Breather();
    await withListedFile(vault.site, entry.logs[0].file, async (log) => {
      for await (const changes of commitsBetween({ site: vault.site, entry, log }, this.followed, head)) {
        this.stop.signal.throwIfAborted();
        if (changes.groups.length === 0) continue;
        const repeated = await staged.next.follow?.(changes);
        this.hasRoom = repeated !== undefined;
        if (!repeated) return;
        await staged.log.add(encodeChanges(repeated), asEntries(layout, changes.groups[0])?.slots.length ?? 0);
        await breather.breathe();
      }
    });
    this.followed = head;
  }

  /**
   * The new log ends at the very next commit. The host can withhold a switch that the anchor has not heard of, and show it
   * later. Were its number any higher, it would still be ahead after the next write to the old log, and undo that write.
   * No reader adds a frame meanwhile by taking up a seal: the writes that were followed have loaded the collection.
   */
  private async listed(next: NextVersion, log: StagedLog): Promise<NextVersion> {
    if (log.head.frames === 0) return next;
    const entry = await log.finish(this.followed.commit + 1);
    return { ...next, version: { ...next.version, entry, head: log.head } };
  }
}
