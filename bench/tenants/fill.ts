// Makes a database of many collections quickly: nothing is synced, and a thousand share each switch of the manifest.
import { Random } from '../../dist/crypto/random.js';
import { DEFAULT_PARAMETERS } from '../../dist/database/planning/capacity.js';
import { chooseLayout } from '../../dist/database/planning/next-layout.js';
import { writeEmptySnapshot } from '../../dist/database/rewrite/empty-snapshot.js';
import { storedLayout } from '../../dist/database/schema/description.js';
import { checkSettings } from '../../dist/database/schema/settings.js';
import type { Disk } from '../../dist/disk/disk.js';
import { nodeDisk } from '../../dist/disk/node-disk.js';
import { type Anchor, fileAnchor } from '../../dist/index.js';
import { WriteBrake } from '../../dist/vault/custody.js';
import { DirectoryStorage } from '../../dist/vault/directory-storage.js';
import { openVault } from '../../dist/vault/open-vault.js';
import type { Home } from './home.js';

const SWITCH_COLLECTIONS = 1000;
const WRITTEN_AT_ONCE = 8;
/** Their entries cost what any do. Their files are as small as can be, to spare the disk. */
const IDLE_SETTINGS = { dimensions: 4, maxRecordBytes: 32 };

const unsynced: Disk = {
  ...nodeDisk,
  open: async (path, mode) => ({ ...(await nodeDisk.open(path, mode)), sync: async () => undefined }),
  syncDirectory: async () => undefined,
};

export async function fillWithIdle({ directory, key, anchorPath }: Home, count: number): Promise<void> {
  const marks = new Map<string, Uint8Array>();
  const anchor: Anchor = {
    read: (name) => marks.get(name),
    compareAndSwap: (name, _, next) => !!marks.set(name, next),
  };
  const { vault, unlock } = await openVault({
    storage: new DirectoryStorage(unsynced, directory),
    key: Buffer.from(key, 'hex'),
    random: new Random(),
    custody: { anchor, acceptRollback: false, notify: () => undefined, brake: new WriteBrake() },
    create: true,
    checkEntry: storedLayout,
  });
  const layout = chooseLayout(
    { settings: checkSettings(IDLE_SETTINGS), liveCount: 0, inserted: 0 },
    DEFAULT_PARAMETERS,
  );
  for (let first = 0; first < count; first += SWITCH_COLLECTIONS) {
    const names = Array.from({ length: Math.min(SWITCH_COLLECTIONS, count - first) }, (_, at) => `idle-${first + at}`);
    const put = [];
    while (names.length > 0) {
      const some = names.splice(0, WRITTEN_AT_ONCE).map((name) => writeEmptySnapshot(vault.site, name, layout));
      put.push(...(await Promise.all(some)));
    }
    await vault.commit({ put });
  }
  await unlock();
  const lasting = fileAnchor(anchorPath);
  await Promise.all([...marks].map(([name, value]) => lasting.compareAndSwap(name, undefined, value)));
}
