// What readers see of one collection now: its newest visible version, and the `Serving` made from it.
//
// Both sit behind a gate. Readers share it, with each other and with a writer that is still drafting, logging or
// rewriting. It is closed only for the moment in which a write becomes visible, and while trees are loaded.
import { hasCode, OnyxError } from '../../errors.js';
import { Gate, Mutex } from '../../locks.js';
import type { Vault } from '../../vault/vault.js';
import { storedLayout } from '../schema/description.js';
import type { Layout } from '../schema/layout.js';
import type { Loader } from '../serving/loader.js';
import type { Serving } from '../serving/serving.js';
import type { Scanner } from '../stored/scanner.js';
import type { Version } from '../stored/version.js';
import type { Activation } from './activation.js';

const MOST_FAILED_TREES = 3;
const IN_USE_MS = 250;

export interface Visible {
  /** Undefined until the log has been recovered, and after a drop. */
  version: Version | undefined;
  /** Undefined until a call needs it. */
  serving: Serving | undefined;
}

/** What any call may do. Only a `Writer` gets more. */
export interface Reader {
  /** For checking arguments. It may be outdated by the time that a lock is held. */
  readonly layout: Layout;
  /** Runs `task` on a collection that is ready. Damaged trees are loaded afresh, and the task is then run once more. */
  read<Result>(task: (serving: Serving) => Promise<Result>): Promise<Result>;
  version(): Promise<Version>;
  /** The rung of the postings' size, if the collection is loaded. */
  postingsRung(): Promise<number | undefined>;
  /** The rung of what `autoFilter` holds, if the collection is loaded. */
  outlineRung(): Promise<number | undefined>;
  /** The current version, in a form that stays readable whatever is written later. The caller closes it. */
  scan(): Promise<Scanner>;
}

/** Where a replica gets a collection, in place of the writer's own log and seal. */
export interface Upstream {
  newest(): Promise<Version>;
  load(version: Version): Promise<Serving>;
  /** Runs `task` again if it has failed on files that the writer has replaced since. */
  retrying<Result>(task: () => Promise<Result>): Promise<Result>;
  /** Begins a writer's turn. It fails unless this process is the writer, and brings the collection to the end of its log. */
  beforeWrite(): Promise<void>;
  close(): Promise<void>;
}

export class Current implements Reader {
  layout: Layout;
  readonly upstream: Upstream | undefined;
  /** Only for measuring it. Calls get theirs through the gate. */
  private loaded: { serving: Serving; outlineRung: number | undefined } | undefined;
  private readonly gate = new Gate<Visible>({ version: undefined, serving: undefined });
  /** An activation reads the vault's idea of this collection and may add to its log, so it never overlaps a switch. */
  private readonly switches = new Mutex();
  private everServed = false;
  private lastUseAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly id: string,
    private readonly vault: Vault,
    private readonly loader: Loader,
    private readonly activation: Activation,
    upstreamOf?: (current: Current) => Upstream,
  ) {
    this.layout = storedLayout(vault.entry(id));
    this.upstream = upstreamOf?.(this);
  }

  readonly isInUse = (): boolean => performance.now() - this.lastUseAt < IN_USE_MS;

  async read<Result>(task: (serving: Serving) => Promise<Result>): Promise<Result> {
    this.lastUseAt = performance.now();
    for (let failedTrees = 0, healed = false; ; ) {
      let used: Serving | undefined;
      try {
        const done = await this.gate.shared(async ({ serving }) => {
          used = serving;
          return serving && !serving.poisoned ? { result: await task(serving) } : undefined;
        });
        if (done) return done.result;
      } catch (error) {
        if (healed || !used?.poisoned || !hasCode(error, 'CORRUPT')) throw error;
        healed = true;
      }
      // Finding nothing loaded is no failure: each rewrite of a small collection unloads it.
      if (used && ++failedTrees > MOST_FAILED_TREES) {
        throw new OnyxError('IO', 'The trees fail as fast as they are loaded. Check their disk.');
      }
      await this.retrying(() => this.switching(() => this.gate.exclusive((visible) => this.ensureServing(visible))));
    }
  }

  version(): Promise<Version> {
    return this.withVersion(async (version) => version);
  }

  scan(): Promise<Scanner> {
    return this.retrying(() => this.withVersion((version) => this.loader.scan(version)));
  }

  postingsRung(): Promise<number | undefined> {
    return this.gate.shared(async ({ serving }) => serving?.resident.terms.rung);
  }

  outlineRung(): Promise<number | undefined> {
    return this.gate.shared(async ({ serving }) => serving?.catalog.outlines?.rung);
  }

  /** The public sizes of what is in memory, if the collection is loaded. */
  rungs(): { postings: number; outlines: number | undefined; tails: number } | undefined {
    if (!this.loaded) return undefined;
    const { terms, tally } = this.loaded.serving.resident;
    return { postings: terms.highestRung, outlines: this.loaded.outlineRung, tails: tally.tailBytes };
  }

  isServing(): Promise<boolean> {
    return this.gate.shared(async ({ serving }) => serving !== undefined);
  }

  /** Runs `task` beside readers, on whatever is visible. It loads nothing. */
  peek<Result>(task: (visible: Readonly<Visible>) => Promise<Result>): Promise<Result> {
    return this.gate.shared(task);
  }

  /** Runs a switch of the manifest that concerns this collection. Readers of loaded trees go on meanwhile. */
  switching<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.switches.run(task);
  }

  /** Changes what readers see, with none of them at work. Trees that `change` lets go of are closed. */
  publish(change: (visible: Visible) => Promise<void> | void): Promise<void> {
    return this.gate.exclusive(async (visible) => {
      const before = visible.serving;
      try {
        await change(visible);
      } finally {
        this.layout = visible.version?.layout ?? this.layout;
        this.measure(visible);
        this.everServed ||= visible.serving !== undefined;
        if (before?.trees !== visible.serving?.trees) await before?.close();
      }
    });
  }

  /** Between commits only. Half way through one, the outlines' size would show which of its rows were large, or hits. */
  private measure({ serving }: Visible): void {
    this.loaded = serving && { serving, outlineRung: serving.catalog.outlines?.rung };
  }

  private retrying<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.upstream ? this.upstream.retrying(task) : task();
  }

  private async withVersion<Result>(task: (version: Version) => Promise<Result>): Promise<Result> {
    for (;;) {
      const done = await this.gate.shared(async ({ version }) => version && { result: await task(version) });
      if (done) return done.result;
      await this.switching(() => this.gate.exclusive((visible) => this.ensureVersion(visible)));
    }
  }

  private async ensureVersion(visible: Visible): Promise<Version> {
    if (this.upstream) {
      visible.version ??= await this.upstream.newest();
      this.layout = visible.version.layout;
      return visible.version;
    }
    const { head } = await this.vault.log(this.id);
    visible.version ??= { entry: this.vault.entry(this.id), layout: this.layout, head };
    return visible.version;
  }

  private async ensureServing(visible: Visible): Promise<void> {
    const damaged = visible.serving;
    if (damaged && !damaged.poisoned) return;
    const version = await this.ensureVersion(visible);
    if (damaged) this.activation.reportDiscarded(version, 'were damaged, or their disk failed');
    visible.serving = undefined;
    this.measure(visible);
    await damaged?.close();
    visible.serving = await (this.upstream?.load(version) ?? this.activate(visible, version));
    this.measure(visible);
    this.everServed = true;
  }

  private async activate(visible: Visible, version: Version): Promise<Serving> {
    const log = await this.vault.log(this.id);
    const maySeal = !this.everServed;
    const serving = await this.activation.activate(version, log, maySeal);
    if (maySeal) visible.version = { ...version, head: log.head };
    return serving;
  }
}
