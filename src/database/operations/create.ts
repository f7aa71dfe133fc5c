import { OnyxError } from '../../errors.js';
import type { Vault } from '../../vault/vault.js';
import { limits } from '../api/limits.js';
import type { Parameters } from '../planning/capacity.js';
import { checkFitsWhenFull, chooseLayout } from '../planning/next-layout.js';
import { writeEmptySnapshot } from '../rewrite/empty-snapshot.js';
import type { Settings } from '../schema/settings.js';

/** Commits an empty collection, and returns its id. */
export async function create(vault: Vault, parameters: Parameters, name: string, settings: Settings): Promise<string> {
  vault.checkWritable();
  if (vault.roster.size >= limits.collections) {
    const remedy = 'Keep many tenants in one collection, or use another database.';
    throw new OnyxError('TOO_LARGE', `A database holds up to ${limits.collections} collections. ${remedy}`);
  }
  checkFitsWhenFull(settings, parameters);
  const layout = chooseLayout({ settings, liveCount: 0, inserted: 0 }, parameters);
  const entry = await writeEmptySnapshot(vault.site, name, layout);
  try {
    await vault.commit({ put: [entry] });
  } catch (error) {
    await vault.abandon(entry);
    throw error;
  }
  return entry.id;
}
