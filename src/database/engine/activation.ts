import { hasCode, OnyxError } from '../../errors.js';
import type { Log } from '../../vault/log/log.js';
import type { Report } from '../api/progress.js';
import type { Notice } from '../api/types.js';
import type { Loader } from '../serving/loader.js';
import type { Serving } from '../serving/serving.js';
import type { Version } from '../stored/version.js';

/** Decides between a seal and a load when a collection is first used, and leaves a seal when the database closes. */
export class Activation {
  constructor(
    private readonly loader: Loader,
    private readonly options: { trustCache: boolean; report: Report; notify: (notice: Notice) => void },
  ) {}

  /** Fresh trees share nothing with any seal, so a load commits nothing. Taking up a seal adds a frame to `log`. */
  async activate(version: Version, log: Log, maySeal: boolean): Promise<Serving> {
    const trusted = maySeal && this.trustsSeal(version, log);
    return (trusted ? await this.resume(version, log) : undefined) ?? this.loader.load(version, this.options.report);
  }

  trustsSeal(version: Version, log: Log): boolean {
    return version.layout.index.usesTrees && (log.sealed || this.options.trustCache);
  }

  /** The trees are only a cache, so failing to seal them costs the next open a load and nothing more. */
  async seal(version: Version, log: Log, serving: Serving): Promise<void> {
    if (!version.layout.index.usesTrees || serving.poisoned) return;
    try {
      await this.loader.seal(version, serving);
      await log.markSealed();
    } catch (error) {
      if (!(error instanceof OnyxError)) throw error;
      this.reportDiscarded(version, `could not be sealed (${error.code})`);
    }
  }

  reportDiscarded({ entry }: Version, why: string): void {
    const message = `The trees of collection ${entry.id} ${why}. They are made again from the vault.`;
    this.options.notify({ code: 'CACHE_DISCARDED', message });
  }

  private async resume(version: Version, log: Log): Promise<Serving | undefined> {
    await this.loader.cache.prepare();
    let serving: Serving | undefined;
    try {
      serving = await this.loader.resume(version);
      // An access moves blocks. Were this seal used twice, the host would see the same paths read, and link the two runs.
      await log.append();
      return serving;
    } catch (error) {
      await serving?.close();
      if (!(error instanceof OnyxError) || hasCode(error, 'ROLLED_BACK')) throw error;
      if (log.sealed) this.reportDiscarded(version, `cannot be taken up again (${error.code})`);
      return undefined;
    }
  }
}
