// The right to change one collection. The engine makes one for each turn, so having it is the proof that no other write
// is under way. Every change takes the same three steps: it is worked out, committed to the vault, and made visible.
import { assert, OnyxError } from '../../errors.js';
import type { Semaphore } from '../../locks.js';
import { encodeChanges } from '../../vault/changes.js';
import type { Vault } from '../../vault/vault.js';
import type { Settings } from '../api/types.js';
import { applyToStores } from '../commit/apply.js';
import type { Draft } from '../commit/draft.js';
import type { Rewrite, Rewriter, Rewritten } from '../rewrite/rewriter.js';
import { describe } from '../schema/description.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import { Serving } from '../serving/serving.js';
import type { Activation } from './activation.js';
import type { Current, Reader, Visible } from './current.js';

export interface WriterParts {
  vault: Vault;
  rewriter: Rewriter;
  activation: Activation;
  cache: CacheDirectory;
  /** Bounds the logs that are open at once, across collections. */
  appends: Semaphore;
}

/** What a step threw, if anything. */
async function failureOf(step: () => Promise<void>): Promise<{ error: unknown } | undefined> {
  try {
    await step();
    return undefined;
  } catch (error) {
    return { error };
  }
}

export class Writer {
  readonly reader: Reader;
  private ended = false;

  constructor(
    private readonly collection: Current,
    private readonly parts: WriterParts,
  ) {
    this.reader = collection;
  }

  /** Commits the new snapshots of several collections by one switch of the manifest, and serves them. */
  static async switchTo(vault: Vault, turns: [Writer, Rewritten][], masterKey?: Uint8Array): Promise<void> {
    const switchAll = async (): Promise<void> => {
      try {
        await vault.commit({ put: turns.map(([, { version }]) => version.entry), masterKey });
      } catch (error) {
        for (const [writer, next] of turns) await writer.abandon(next);
        throw error;
      }
      for (const [writer, next] of turns) await writer.adopt(next);
    };
    // Readers go on with the old files until the new ones are visible, however long the anchor takes.
    await vault.keepingFiles(
      turns.reduce(
        (inner, [writer]) =>
          () =>
            writer.current.switching(inner),
        switchAll,
      ),
    );
  }

  /** The engine calls this when the turn is over. */
  end(): void {
    this.ended = true;
  }

  /** Commits one frame of the log, and returns the draft's count. */
  async commit(makeDraft: (serving: Serving) => Promise<Draft>): Promise<number> {
    const { vault, appends } = this.parts;
    const log = await vault.log(this.current.id);
    const { serving, draft, staging } = await this.current.read(async (serving) => {
      const draft = await makeDraft(serving);
      await appends.run(() => log.append(encodeChanges(draft.changes), draft.inserted));
      const staging = draft.overwrites ? undefined : await failureOf(() => applyToStores(serving, draft.changes));
      return { serving, draft, staging };
    });
    await this.current.publish(async (visible) => {
      visible.version &&= { ...visible.version, head: log.head };
      // Trees that were loaded afresh in between lack this write.
      if (visible.serving !== serving) visible.serving = undefined;
      else this.recover(visible, staging ?? (await failureOf(() => makeVisible(serving, draft))));
    });
    if (draft.refusal) throw draft.refusal;
    return draft.count;
  }

  /** Commits a new snapshot. */
  async rewrite(request: Rewrite): Promise<Rewritten> {
    const next = await this.prepareRewrite(request, true);
    await Writer.switchTo(this.parts.vault, [[this, next]]);
    if (next.refusal) throw next.refusal;
    return next;
  }

  /** Writes a new snapshot, for `switchTo` or `abandon`. By default it gets trees only if the old one has them loaded. */
  async prepareRewrite(request: Rewrite, withTrees?: boolean): Promise<Rewritten> {
    this.parts.vault.checkWritable();
    const version = await this.current.version();
    return this.parts.rewriter.rewrite(version, request, withTrees ?? (await this.current.isServing()));
  }

  abandon(next: Rewritten): Promise<void> {
    return this.parts.rewriter.abandon(next);
  }

  /** Changes settings that neither the snapshot nor the trees depend on. */
  async describe(settings: Settings): Promise<void> {
    const { current } = this;
    const { vault } = this.parts;
    const layout = { ...current.layout, settings };
    await vault.commit({ put: [{ ...vault.entry(current.id), ...describe(layout) }] });
    await current.publish((visible) => {
      const { version, serving } = visible;
      current.layout = layout;
      visible.version = version && { ...version, entry: vault.entry(current.id), layout };
      visible.serving = serving && new Serving(layout, serving.resident, serving.stores, serving.trees);
    });
  }

  async drop(): Promise<void> {
    const { current } = this;
    const { vault, cache } = this.parts;
    const dropped = { entry: vault.entry(current.id), layout: current.layout };
    const dropAndHide = async (): Promise<void> => {
      await vault.commit({ drop: current.id });
      await current.publish((visible) => {
        visible.version = undefined;
        visible.serving = undefined;
      });
    };
    await vault.keepingFiles(() => current.switching(dropAndHide));
    await cache.discard(dropped);
  }

  private get current(): Current {
    assert(!this.ended, 'a writer is used only during its turn');
    return this.collection;
  }

  private async adopt({ version: { layout }, serving }: Rewritten): Promise<void> {
    const { current } = this;
    const { vault, cache } = this.parts;
    const { head } = await vault.log(current.id);
    let old: Visible['version'];
    await current.publish((visible) => {
      old = visible.version;
      visible.version = { entry: vault.entry(current.id), layout, head };
      visible.serving = serving;
    });
    if (old) await cache.discard(old);
  }

  /**
   * The write is durable by now. If the trees could not take it, the next load brings it from the log, so the call still
   * succeeds. Any other failure is a bug, which the caller must hear of.
   */
  private recover(visible: Visible, failure: { error: unknown } | undefined): void {
    const { serving, version } = visible;
    if (!failure || !version) return;
    visible.serving = undefined;
    const { error } = failure;
    if (!(error instanceof OnyxError && serving?.poisoned)) throw error;
    this.parts.activation.reportDiscarded(version, `could not take a write (${error.code})`);
  }
}

async function makeVisible(serving: Serving, { changes, overwrites }: Draft): Promise<void> {
  if (overwrites) await applyToStores(serving, changes);
  serving.resident.apply(changes);
}
