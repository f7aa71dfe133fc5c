import type { Disk } from '../../disk/disk.js';
import { Semaphore } from '../../locks.js';
import type { Vault } from '../../vault/vault.js';
import type { Report } from '../api/progress.js';
import type { Notice } from '../api/types.js';
import type { Resources } from '../planning/capacity.js';
import { Rewriter } from '../rewrite/rewriter.js';
import { CacheDirectory } from '../serving/cache-directory.js';
import { Loader } from '../serving/loader.js';
import { Activation } from './activation.js';
import type { EngineParts } from './engine.js';

export interface AssemblyOptions {
  vault: Vault;
  /** The disk of the cache directory. */
  disk: Disk;
  cacheDirectory: string;
  resources: Resources;
  trustCache: boolean;
  report: Report;
  notify: (notice: Notice) => void;
}

/** Makes the parts that the collections of one database share, and gives each what it uses. */
export function assemble(options: AssemblyOptions): EngineParts {
  const { vault, disk, cacheDirectory, resources, trustCache, report, notify } = options;
  const cache = new CacheDirectory(disk, cacheDirectory, (id) => vault.roster.entry(id));
  const loader = new Loader(vault.site, cache, resources);
  return {
    vault,
    cache,
    loader,
    rewriter: new Rewriter(vault, loader, resources),
    resources,
    report,
    activation: new Activation(loader, { trustCache, report, notify }),
    appends: new Semaphore(64),
  };
}
