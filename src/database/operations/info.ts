import { nativeAddon } from '../../kernels/addon.js';
import type { Vault } from '../../vault/vault.js';
import type { CollectionInfo } from '../api/types.js';
import type { Reader } from '../engine/current.js';
import type { Parameters } from '../planning/capacity.js';
import { costOf, withOutlines } from '../planning/cost.js';
import type { CacheDirectory } from '../serving/cache-directory.js';

export async function info(
  reader: Reader,
  { parameters, cache, vault }: { parameters: Parameters; cache: CacheDirectory; vault: Vault },
): Promise<Omit<CollectionInfo, 'name'>> {
  const { layout, head } = await reader.version();
  const cost = withOutlines(
    costOf(layout, parameters, await reader.postingsRung()),
    layout,
    await reader.outlineRung(),
  );
  const standIn = vault.isFollowing ? undefined : vault.site.storage.local?.manifestPath;
  return {
    settings: structuredClone(layout.settings),
    ...cost,
    disk: { ...cost.disk, vaultBytes: cost.disk.vaultBytes + head.bytes },
    backend: { kernels: nativeAddon() ? 'native' : 'portable', ...(await cache.access(standIn)) },
  };
}
