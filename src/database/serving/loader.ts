import { Semaphore } from '../../locks.js';
import { ShuffleOverflow } from '../../oram/load.js';
import { sum } from '../../sum.js';
import type { Site } from '../../vault/site.js';
import type { Report } from '../api/progress.js';
import type { Resources } from '../planning/capacity.js';
import { memoryBudgetOf } from '../planning/memory-budget.js';
import { type Rest, Scanner, withScanner } from '../stored/scanner.js';
import { emptyCatalog, type Version } from '../stored/version.js';
import type { CacheDirectory } from './cache-directory.js';
import { loadIntoMemory, loadIntoTrees, SHUFFLE_MEMORY_SHARE, shareMemory, type TreeWork } from './load.js';
import { Resident } from './resident.js';
import { readSeal, type SealPlace, writeSeal } from './seal.js';
import type { Serving } from './serving.js';

/** Turns versions into collections that are ready to answer, and back. One serves all the collections of a database. */
export class Loader {
  /** So that a burst over a thousand collections cannot use up files or memory. */
  private readonly turns = new Semaphore(16);
  /** What the loads under way hold. It follows from public sizes, and from which loads the host sees running. */
  private heldBytes = 0;

  constructor(
    private readonly site: Site,
    readonly cache: CacheDirectory,
    private readonly resources: Resources,
  ) {}

  scan(version: Version, rest?: Rest): Promise<Scanner> {
    return Scanner.open(this.site, version, { workBytes: this.resources.workBytes, rest });
  }

  load(version: Version, report: Report, rest?: Rest): Promise<Serving> {
    return this.turns.run(() => withScanner(this.scan(version, rest), (scanner) => this.loadFrom(scanner, report)));
  }

  async resume(version: Version): Promise<Serving> {
    return this.turns.run(() => readSeal(this.placeOf(version)));
  }

  seal(version: Version, serving: Serving): Promise<void> {
    return writeSeal(this.placeOf(version), serving);
  }

  private async loadFrom(scanner: Scanner, report: Report): Promise<Serving> {
    const { version } = scanner;
    if (!version.layout.index.usesTrees) return loadIntoMemory(scanner, this.emptyResident(scanner));
    const { workBytes } = this.resources;
    const place = this.placeOf(version);
    const shares = shareMemory(place.shapes, workBytes, SHUFFLE_MEMORY_SHARE * workBytes - this.heldBytes);
    const bytes = sum(Object.values(shares));
    this.heldBytes += bytes;
    try {
      return await this.loadTrees(scanner, { ...place, random: this.site.random, shares }, report);
    } finally {
      this.heldBytes -= bytes;
    }
  }

  private async loadTrees(scanner: Scanner, work: TreeWork, report: Report): Promise<Serving> {
    for (;;) {
      try {
        return await loadIntoTrees(scanner, this.emptyResident(scanner), work, report);
      } catch (error) {
        // An overflow depends on the random leaves alone, and those are drawn again.
        if (!(error instanceof ShuffleOverflow)) throw error;
      }
    }
  }

  private emptyResident({ version, tails, tally }: Scanner): Resident {
    return new Resident(version.layout, emptyCatalog(this.site, version), tails, tally);
  }

  private placeOf(version: Version): SealPlace {
    const shapes = memoryBudgetOf(version.layout, this.resources.parameters).trees;
    return { site: this.site, cache: this.cache, version, shapes };
  }
}
