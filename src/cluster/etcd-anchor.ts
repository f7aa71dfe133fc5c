// The anchor in etcd. Every swap is one transaction, which also checks who the elected writer is. An elected writer's
// anchor works only during its own term. Any other works only while that database has no elected writer.
import { OnyxError } from '../errors.js';
import type { Anchor, ElectingAnchor } from '../vault/anchor.js';
import { createdAt, Etcd, type KeyValue, reading } from './etcd.js';
import type { EtcdOptions } from './etcd-options.js';

/** etcd's default limit on the operations of a transaction. */
const MOST_OPERATIONS = 128;

/** The key that an elected writer holds, and the revision at which it created it. */
export interface Fence {
  key: string;
  revision: string;
}

export function writerKeyOf(etcd: Etcd, subject: string): string {
  return etcd.keyOf(`writer/${subject}`);
}

export function deposed(): OnyxError {
  return new OnyxError('LOCKED', 'This server has lost its place as the writer. Try again.');
}

function electedElsewhere(): OnyxError {
  const remedy = 'Send the write to one of them (--url), open it read-only (--read-only), or stop them.';
  return new OnyxError('LOCKED', `Servers have elected a writer for this database. ${remedy}`);
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('base64');
}

export class EtcdAnchor implements ElectingAnchor {
  readonly #etcd: Etcd;
  readonly #fence: Fence | undefined;
  /** The reads of this turn of the event loop, which share a request. A replica makes one for each collection. */
  #gathering: { keys: string[]; found: Promise<(KeyValue | undefined)[]> } | undefined;

  constructor(etcd: Etcd, fence?: Fence) {
    this.#etcd = etcd;
    this.#fence = fence;
  }

  async read(name: string): Promise<Uint8Array | undefined> {
    const open = this.#gathering;
    const { keys, found } = open && open.keys.length < MOST_OPERATIONS ? open : this.#gather();
    const position = keys.push(this.#etcd.keyOf(name)) - 1;
    const stored = (await found)[position];
    return stored && Buffer.from(stored.value ?? '', 'base64');
  }

  async compareAndSwap(name: string, old: Uint8Array | undefined, next: Uint8Array): Promise<boolean> {
    const key = this.#etcd.keyOf(name);
    const fence = this.#fence ?? { key: writerKeyOf(this.#etcd, name.split('/')[0]), revision: '0' };
    // etcd fails any comparison with the value of a key that does not exist.
    const isOld = old ? { key, target: 'VALUE', result: 'EQUAL', value: base64(old) } : createdAt(key, '0');
    const { succeeded, found, wasRepeated } = await this.#etcd.transact({
      compare: [isOld, createdAt(fence.key, fence.revision)],
      success: [{ request_put: { key, value: base64(next) } }],
      failure: [reading(key), reading(fence.key)],
    });
    if (succeeded) return true;
    const [stored, writer] = found;
    if ((writer?.create_revision ?? '0') !== fence.revision) throw this.#fence ? deposed() : electedElsewhere();
    // A swap whose reply was lost finds its own value. No one else writes that, since it holds a commit's hash.
    return wasRepeated && stored?.value === base64(next);
  }

  async checkMayWrite(databaseId: string): Promise<void> {
    const { key, revision } = this.#fence ?? { key: writerKeyOf(this.#etcd, databaseId), revision: '0' };
    const compare = [createdAt(key, revision)];
    // Without the read, a member would answer from its own copy, however old that is.
    const { succeeded } = await this.#etcd.transact({ compare, success: [reading(key)], failure: [] });
    if (!succeeded) throw this.#fence ? deposed() : electedElsewhere();
  }

  #gather(): { keys: string[]; found: Promise<(KeyValue | undefined)[]> } {
    const keys: string[] = [];
    const found = new Promise(setImmediate).then(() => {
      if (this.#gathering?.keys === keys) this.#gathering = undefined;
      return this.#readAll(keys);
    });
    this.#gathering = { keys, found };
    return this.#gathering;
  }

  /** A writer removes and repairs files by what it has read here, so one that has been deposed cannot even read. */
  async #readAll(keys: string[]): Promise<(KeyValue | undefined)[]> {
    const compare = this.#fence ? [createdAt(this.#fence.key, this.#fence.revision)] : [];
    const { succeeded, found } = await this.#etcd.transact({ compare, success: keys.map(reading), failure: [] });
    if (!succeeded) throw deposed();
    return found;
  }
}

/** An anchor in etcd, which any number of machines and databases may share. It connects when it is first used. */
export function etcdAnchor(options: EtcdOptions): Anchor {
  return new EtcdAnchor(new Etcd(options));
}
