// Keeps a replica's roster as new as the anchor says that it is. It only reads, and takes no lock, so it has to expect
// a writer at work: a manifest that is half rewritten, one that the anchor has yet to hear of, a sheet that has just gone.

import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, OnyxError } from '../../errors.js';
import { Repeater } from '../../locks.js';
import { type Anchor, AnchorMark, type CommitId, memoryAnchor } from '../anchor.js';
import { isUnfinished } from '../backup/unfinished.js';
import { WriteBrake } from '../custody.js';
import { type FoundManifest, findManifest } from '../manifest/find-manifest.js';
import { manifestHash } from '../manifest/manifest-file.js';
import { MOST_IN_MANIFEST, Roster } from '../manifest/roster.js';
import { checkPlace, type VaultOptions, whyNoManifest } from '../open-vault.js';
import { Vault } from '../vault.js';

const ATTEMPTS = 5;
const PAUSE_MS = 10;

export interface FollowerOptions extends Omit<VaultOptions, 'custody' | 'create'> {
  /** The writer's own anchor. Without it, a replica takes whatever the storage shows. */
  anchor: Anchor | undefined;
  notify: VaultOptions['custody']['notify'];
  /** What a write is told. */
  refusal: () => OnyxError;
}

export function heldBack(what: string): OnyxError {
  const remedy =
    'The host is holding this replica back, or a backup has been restored and not yet accepted by a writer.';
  return new OnyxError('ROLLED_BACK', `${what} ${remedy}`);
}

function idOf({ manifest, file }: FoundManifest): CommitId {
  return { commit: manifest.commit, hash: manifestHash(file) };
}

/** Damage that a writer at work has caused is gone a moment later. */
async function tolerantly<Result>(task: (isLast: boolean) => Promise<Result | undefined>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    const result = await task(attempt >= ATTEMPTS).catch((error) => {
      if (attempt >= ATTEMPTS || !(hasCode(error, 'CORRUPT') || hasCode(error, 'NOT_FOUND'))) throw error;
    });
    if (result) return result;
    await sleep(PAUSE_MS);
  }
}

export class ManifestFollower {
  /** Told after each change of the roster. */
  onChange: (() => void) | undefined;
  private known: CommitId | undefined;
  private hasReportedAnchor = false;
  private mayBeUnfinished = true;
  private readonly looks = new Repeater(() => tolerantly((isLast) => this.look(isLast)));

  private constructor(
    readonly vault: Vault,
    private readonly options: FollowerOptions,
  ) {}

  static async open(options: FollowerOptions): Promise<ManifestFollower> {
    const { storage, key, random, anchor, notify, mostInManifest = MOST_IN_MANIFEST } = options;
    const first = await tolerantly(async (isLast) => {
      const found = await findManifest(storage, key);
      if (!found && isLast) throw await whyNoManifest(storage);
      return found;
    });
    const site = { storage, databaseId: first.master.databaseId, random };
    const custody = { anchor: anchor ?? memoryAnchor(), acceptRollback: false, notify, brake: new WriteBrake() };
    await checkPlace({ custody, storage }, site.databaseId);
    const mark = await AnchorMark.read(custody.anchor, `${site.databaseId}/manifest`);
    const state = { ...first.manifest, roster: new Roster(site), key, mark, mostInManifest };
    const follower = new ManifestFollower(new Vault(site, custody, state), options);
    follower.vault.stopWriting(options.refusal);
    await follower.follow();
    if (anchor && mark.isEmpty) {
      const message =
        'The anchor has not seen this database. Until its writer uses this anchor, a rollback goes unnoticed.';
      notify({ code: 'NEW_ANCHOR', message });
    }
    return follower;
  }

  /** What the anchor holds for the manifest or a collection, if it holds anything. */
  async markOf(subject: string): Promise<AnchorMark | undefined> {
    const { anchor } = this.options;
    const mark = anchor && (await AnchorMark.read(anchor, `${this.vault.site.databaseId}/${subject}`));
    return mark?.isEmpty ? undefined : mark;
  }

  /** Afterwards the roster has every switch that was acknowledged before this call. The writer's own always has. */
  async follow(): Promise<void> {
    if (this.vault.isFollowing) await this.looks.run();
  }

  whenIdle(): Promise<void> {
    return this.looks.whenIdle();
  }

  /** Whether this is a backup that was interrupted while it was added to. Frames past the manifest's heads then do not count. */
  async isUnfinishedBackup(): Promise<boolean> {
    this.mayBeUnfinished &&= await isUnfinished(this.vault.site.storage);
    return this.mayBeUnfinished;
  }

  /** Says once that this replica's anchor is not the writer's. */
  reportOtherAnchor(): void {
    if (this.hasReportedAnchor) return;
    this.hasReportedAnchor = true;
    const message =
      'The database has later writes than the anchor knows, and a read-only open leaves them out. Use the anchor ' +
      'that the writer uses, or none (--no-anchor).';
    this.options.notify({ code: 'NEW_ANCHOR', message });
  }

  /** Comes after a time as the writer. */
  forget(): void {
    this.known = undefined;
  }

  private async look(isLast: boolean): Promise<true | undefined> {
    const { vault, known } = this;
    const mark = await this.markOf('manifest');
    if (known && mark?.standingOf(known) === 'same') return true;
    const found = await this.find();
    const id = idOf(found);
    const standing = mark?.standingOf(id);
    if (standing === 'behind' || (!mark && known && id.commit < known.commit)) {
      const expected = mark?.commit ?? known?.commit;
      throw heldBack(
        `The manifest in ${vault.site.storage.location} is at commit ${id.commit}, and not the one of commit ${expected}.`,
      );
    }
    if (id.hash === known?.hash) return true;
    // If the anchor never hears of it, its writer has died. The next one will accept it, and there is no other to read.
    if (standing === 'ahead' && !isLast && (await this.markOf('manifest'))?.standingOf(id) !== 'same') return undefined;
    found.manifest.collections.forEach(this.options.checkEntry);
    await vault.follow(found);
    this.known = id;
    this.onChange?.();
    return true;
  }

  private async find(): Promise<FoundManifest> {
    const { site, masterSecret } = this.vault;
    const { location } = site.storage;
    const found = await findManifest(site.storage, masterSecret.key).catch((cause) => {
      if (!hasCode(cause, 'WRONG_KEY')) throw cause;
      const message = `The master key of ${location} has been changed, so this replica cannot follow. Open it with the new key.`;
      throw new OnyxError('WRONG_KEY', message, { cause });
    });
    if (!found) throw new OnyxError('CORRUPT', `The manifest in ${location} has gone.`);
    if (found.master.databaseId !== site.databaseId) throw heldBack(`${location} now holds another database.`);
    return found;
  }
}
