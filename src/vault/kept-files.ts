import type { ManifestEntry } from './manifest/manifest.js';
import type { Site } from './site.js';
import { removeFiles } from './snapshot.js';

/** Removes the files that a switch has replaced, once no one is reading them. */
export class KeptFiles {
  /** By the name of a snapshot. */
  private readonly readers = new Map<string, number>();
  private readonly outdated = new Map<string, ManifestEntry>();

  constructor(private readonly site: Site) {}

  /** Keeps the files of these entries until the function that it returns is called. */
  keep(entries: ManifestEntry[]): () => Promise<void> {
    const names = entries.map(({ snapshots }) => snapshots[0].file);
    for (const name of names) this.readers.set(name, (this.readers.get(name) ?? 0) + 1);
    return async () => {
      for (const name of names.splice(0)) {
        const left = (this.readers.get(name) ?? 1) - 1;
        if (left > 0) this.readers.set(name, left);
        else this.readers.delete(name);
        await this.removeIfUnused(name);
      }
    };
  }

  async retire(entry: ManifestEntry): Promise<void> {
    const name = entry.snapshots[0].file;
    this.outdated.set(name, entry);
    await this.removeIfUnused(name);
  }

  private async removeIfUnused(name: string): Promise<void> {
    const entry = this.outdated.get(name);
    if (!entry || this.readers.has(name)) return;
    this.outdated.delete(name);
    await removeFiles(this.site, entry);
  }
}
