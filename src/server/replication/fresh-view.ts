/**
 * The server keeps collections' settings and the aliases in memory. On a replica another process changes them, so this
 * drops or reads them again as the replica follows. Under `preload` it also loads each new collection.
 */

import type { Standby } from '../../cluster/join.js';
import { OnyxError } from '../../index.js';
import { Repeater } from '../../locks.js';
import { shuffled } from '../../shuffled.js';
import { aliasCollection } from '../collections/aliases.js';
import type { Service } from '../http/route.js';

const aliasPollMilliseconds = 200;

export class FreshView {
  readonly #standby: Standby;
  readonly #service: Service;
  readonly #aliasReads = new Repeater(() => this.#readAliases());
  readonly #newcomers = new Repeater(() => this.#loadNewcomers());
  readonly #timer: NodeJS.Timeout;
  #areAliasesOld = false;
  #names: Set<string> | undefined;

  constructor(standby: Standby, service: Service) {
    this.#standby = standby;
    this.#service = service;
    standby.listen({
      onChange: (name, change) => this.#onChange(name, change),
      onTrouble: (error) => {
        if (error instanceof OnyxError) service.monitor.log.error({ code: error.code }, 'cannot follow the writer');
        else service.monitor.recordBug(error);
      },
    });
    // Were the aliases read only when a name is not found, that read would show the host that one was not.
    const aliasPolls = new Repeater(() => this.catchUp(undefined));
    this.#timer = setInterval(() => aliasPolls.run().catch(() => undefined), aliasPollMilliseconds).unref();
    this.#newcomers.run().catch(() => undefined);
  }

  /** Afterwards a request about this name or alias sees every write that was acknowledged before this call. */
  async catchUp(name: string | undefined): Promise<void> {
    const { aliases } = this.#service.collections;
    const targetsOf = async (): Promise<string[]> =>
      name === undefined ? [] : [(await aliases.all()).get(name) ?? name];
    const before = await targetsOf();
    await this.#standby.catchUp([...new Set([aliasCollection, ...before])]);
    await this.#aliasReads.run();
    const after = await targetsOf();
    if (after[0] !== before[0]) await this.#standby.catchUp(after);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #onChange(name: string | undefined, change: 'records' | 'settings' | undefined): void {
    if (name === aliasCollection) this.#areAliasesOld = true;
    this.#service.collections.forget(name, change === 'records');
    if (name === undefined) this.#newcomers.run().catch(() => undefined);
  }

  async #readAliases(): Promise<void> {
    if (!this.#areAliasesOld) return;
    this.#areAliasesOld = false;
    await this.#service.collections.aliases.readAgain().catch((error) => {
      this.#areAliasesOld = true;
      throw error;
    });
  }

  /** Those that were there at the start are start-up.ts's to load. The names' order is a secret here too. */
  async #loadNewcomers(): Promise<void> {
    const { database, collections, options } = this.#service;
    if (!options.preload) return;
    const [known, names] = [this.#names, await collections.names()];
    this.#names = new Set(names);
    const newcomers = shuffled(names.filter((name) => known && !known.has(name)));
    await Promise.allSettled(newcomers.map(async (name) => (await database.collection(name)).count()));
  }
}
