// The roster is every collection's entry, in memory. On disk the manifest holds only the few that changed last, so a
// switch costs the same however many there are. When more have changed, they move into a sheet together with the
// newest sheets that are no larger. So there are few sheets, and an entry is written again only a few times.
//
// The manifest lists the sheets, and stays the one commit. What moves when follows from counts of switches alone.
import type { Secret } from '../../crypto/keys.js';
import type { Site } from '../site.js';
import type { Manifest, ManifestEntry, Sheet } from './manifest.js';
import { type Listing, readSheet, type Shape, shapeOf, writeSheet } from './sheet.js';

/** The most entries that the manifest keeps for itself. */
export const MOST_IN_MANIFEST = 16;
const MOST_SHARED_SHAPES = 1024;

interface Held {
  sheet: Sheet;
  ids: string[];
}

/** The roster after a switch that has not been committed yet. */
export interface NextRoster {
  changes: Map<string, ManifestEntry | undefined>;
  held: Held[];
  /** The sheet that was written for it, if any. It has taken in all the changes. */
  written?: Sheet;
}

/** What the manifest of a switch says of the roster. */
export function listedIn({ changes, held, written }: NextRoster): Omit<Manifest, 'version' | 'commit'> {
  const listings = written ? [] : [...changes];
  const collections = listings.flatMap(([, entry]) => entry ?? []);
  if (held.length === 0) return { collections };
  const dropped = listings.flatMap(([id, entry]) => (entry ? [] : [id]));
  return { collections, dropped, sheets: held.map(({ sheet }) => sheet) };
}

/** The manifest of a copy of the vault, from one that lists every collection itself. It writes a sheet if there are many. */
export async function manifestOfCopy(copy: Site, master: Secret, manifest: Manifest): Promise<Manifest> {
  const { version, commit, collections } = manifest;
  if (version === 1 || collections.length <= MOST_IN_MANIFEST) return manifest;
  const listings = collections.map((entry): Listing => [entry.id, entry]);
  return { version, commit, collections: [], dropped: [], sheets: [await writeSheet(copy, master, listings)] };
}

export class Roster {
  /** Set when a copy of a sheet was found damaged. The next switch that can writes them all again. */
  isDamaged = false;
  private readonly byId = new Map<string, ManifestEntry>();
  private readonly idsByName = new Map<string, string>();
  private held: Held[] = [];
  /** The collections, dropped ones too, that the manifest itself speaks of. */
  private recentIds: string[] = [];
  private readonly shapes = new Map<string, Shape>();

  constructor(private readonly site: Site) {}

  get size(): number {
    return this.byId.size;
  }

  get sheets(): Sheet[] {
    return this.held.map(({ sheet }) => sheet);
  }

  /** In an order that the host knows, and never in that of names, which it does not. */
  entries(): ManifestEntry[] {
    return [...this.byId.values()];
  }

  entry(id: string): ManifestEntry | undefined {
    return this.byId.get(id);
  }

  idOf(name: string): string | undefined {
    return this.idsByName.get(name);
  }

  names(): string[] {
    return [...this.idsByName.keys()];
  }

  /** What the manifest holds now, and so will hold again unless it moves. */
  recent(): Listing[] {
    return this.recentIds.map((id) => [id, this.byId.get(id)]);
  }

  /** Takes up a manifest, reading only the sheets that are new. A failure changes nothing. */
  async follow(manifest: Manifest, master: Secret, afresh = false): Promise<void> {
    const { collections, dropped = [], sheets = [] } = manifest;
    const firstNew = sheets.findIndex(({ token }, position) => token !== this.held[position]?.sheet.token);
    const kept = afresh ? 0 : firstNew < 0 ? sheets.length : firstNew;
    const read: Listing[][] = [];
    for (const sheet of sheets.slice(kept)) {
      const { listings, isWhole } = await readSheet(this.site, master, sheet);
      this.isDamaged ||= !isWhole;
      read.push(listings);
    }
    const recent = [
      ...dropped.map((id): Listing => [id, undefined]),
      ...collections.map((one): Listing => [one.id, one]),
    ];
    if (kept > 0 && !this.isSupersededBy([...read.flat(), ...recent], kept)) return this.follow(manifest, master, true);
    // The oldest sheet does not name what was dropped before it, so all that came earlier is forgotten.
    if (kept === 0) for (const table of [this.byId, this.idsByName]) table.clear();
    this.held.length = kept;
    for (const [position, listings] of read.entries()) {
      this.take(listings);
      this.held.push({ sheet: sheets[kept + position], ids: listings.map(([id]) => id) });
    }
    this.take(recent);
    this.recentIds = recent.map(([id]) => id);
  }

  /** A switch that leaves the sheets as they are. `changes` includes all that is `recent`. */
  withoutMoving(changes: NextRoster['changes']): NextRoster {
    return { changes, held: this.held };
  }

  /** A switch that moves the changes into a sheet, under `master`. With `whole`, it takes the place of all the others. */
  async moving(changes: NextRoster['changes'], master: Secret, whole: boolean): Promise<NextRoster> {
    for (const [id, entry] of changes) if (entry) changes.set(id, this.withSharedShape(entry));
    let [kept, count] = [this.held.length, changes.size];
    while (kept > 0 && (whole || this.held[kept - 1].ids.length <= count)) count += this.held[--kept].ids.length;
    const ids = new Set([...this.held.slice(kept).flatMap((held) => held.ids), ...changes.keys()]);
    const listings = [...ids]
      .map((id): Listing => [id, changes.has(id) ? changes.get(id) : this.byId.get(id)])
      .filter(([, entry]) => entry || kept > 0);
    const written = await writeSheet(this.site, master, listings);
    return {
      changes,
      written,
      held: [...this.held.slice(0, kept), { sheet: written, ids: listings.map(([id]) => id) }],
    };
  }

  /** Follows the commit of a switch. Returns the sheets that no longer count. */
  adopt({ changes, held, written }: NextRoster): Sheet[] {
    const replaced = this.held.filter((old) => !held.includes(old)).map(({ sheet }) => sheet);
    if (written && held.length === 1) this.isDamaged = false;
    this.take(changes);
    this.held = held;
    this.recentIds = written ? [] : [...changes.keys()].filter((id) => held.length > 0 || this.byId.has(id));
    return replaced;
  }

  /** A later manifest speaks again of all that is not in the sheets that it keeps. One that has been restored may not. */
  private isSupersededBy(listings: Listing[], kept: number): boolean {
    const named = new Set(listings.map(([id]) => id));
    return [...this.held.slice(kept).flatMap(({ ids }) => ids), ...this.recentIds].every((id) => named.has(id));
  }

  private take(listings: Iterable<Listing>): void {
    for (const [id, entry] of listings) {
      const name = this.byId.get(id)?.name;
      // A later collection may have taken the name already.
      if (!entry && name !== undefined && this.idsByName.get(name) === id) this.idsByName.delete(name);
      if (entry) this.idsByName.set(entry.name, id);
      if (entry) this.byId.set(id, entry);
      else this.byId.delete(id);
    }
  }

  /** The shape is most of an entry, and thousands of tenants have the same few. Sharing it saves memory and disk. */
  private withSharedShape(entry: ManifestEntry): ManifestEntry {
    const text = JSON.stringify(shapeOf(entry));
    const known = this.shapes.get(text);
    if (known) return { ...entry, ...known };
    if (this.shapes.size === MOST_SHARED_SHAPES) this.shapes.clear();
    this.shapes.set(text, shapeOf(entry));
    return entry;
  }
}
