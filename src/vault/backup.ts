import { bestEffort, readFully, writeFully } from '../disk/transfer.js';
import { OnyxError } from '../errors.js';
import { Contents } from './contents.js';
import type { Manifest, ManifestEntry } from './manifest.js';
import { sealManifest } from './manifest-file.js';
import { manifestOfCopy } from './roster.js';
import { removeSheet } from './sheet.js';
import { type Site, withListedFile } from './site.js';
import { removeFiles } from './snapshot.js';
import { LOCK_FILE, type VaultStore } from './store.js';
import type { Vault } from './vault.js';

const COPY_BYTES = 1024 * 1024;

type Report = (phase: 'copying' | 'verifying', done: number, total: number) => void;

function lengthsOf({ snapshots, logs }: ManifestEntry): { file: string; bytes: number }[] {
  return [...snapshots, ...logs.map(({ file, head }) => ({ file, bytes: head.bytes }))];
}

function copyFile(from: Site, to: Site, name: string, bytes: number, onCopied: (bytes: number) => void): Promise<void> {
  return withListedFile(from, name, ({ file: source, path }) =>
    to.store.create(name, async (target) => {
      const buffer = new Uint8Array(Math.min(COPY_BYTES, bytes));
      for (let offset = 0; offset < bytes; offset += COPY_BYTES) {
        const part = buffer.subarray(0, bytes - offset);
        if (!(await readFully(source, part, offset))) {
          throw new OnyxError('CORRUPT', `${path} is cut short, so it cannot be backed up. Restore an earlier backup.`);
        }
        await writeFully(target, part, offset);
        onCopied(part.length);
      }
    }),
  );
}

async function copyAndVerify(from: Site, to: Site, { collections }: Manifest, report: Report): Promise<void> {
  const files = collections.flatMap(lengthsOf);
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  let copiedBytes = 0;
  for (const { file, bytes } of files) {
    await copyFile(from, to, file, bytes, (moved) => {
      copiedBytes += moved;
      report('copying', copiedBytes, totalBytes);
    });
  }
  let verifiedBytes = 0;
  for (const entry of collections) {
    await Contents.authenticate(to, entry, (bytes) => {
      verifiedBytes += bytes;
      report('verifying', verifiedBytes, totalBytes);
    });
  }
}

async function fillBackup(vault: Vault, to: Site, report: Report): Promise<void> {
  const { store } = to;
  await vault.atOneMoment(async (manifest, master) => {
    let listing = manifest;
    try {
      await copyAndVerify(vault.site, to, manifest, report);
      listing = await manifestOfCopy(to, master, manifest);
      await store.settle();
      await store.establish();
      await store.writeManifest(sealManifest(listing, master, to.random));
    } catch (error) {
      await store.removeManifest();
      for (const entry of manifest.collections) await removeFiles(to, entry);
      for (const sheet of listing.sheets ?? []) await removeSheet(to, sheet);
      throw error;
    }
  });
}

/** Copies the vault as of one moment, while commits go on. The manifest comes last, so half a backup never opens. */
export async function backUp(vault: Vault, store: VaultStore, report: Report): Promise<void> {
  const requireEmpty = async (): Promise<void> => {
    if ((await store.list()).every((name) => name === LOCK_FILE)) return;
    throw new OnyxError('ALREADY_EXISTS', `${store.location} is not empty. Back up into a new or empty directory.`);
  };
  await store.make();
  await requireEmpty();
  const lock = await store.lock();
  try {
    await requireEmpty();
    await fillBackup(vault, { ...vault.site, store }, report);
  } finally {
    await bestEffort(lock.release());
  }
}
