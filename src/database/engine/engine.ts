import { Semaphore } from '../../locks.js';
import type { Loader } from '../serving/loader.js';
import { Current, type Reader } from './current.js';
import { Writer, type WriterParts } from './writer.js';

export interface EngineParts extends WriterParts {
  loader: Loader;
}

/** Orders the work on one collection: any number of readers, and one writer at a time. */
export class Engine {
  readonly reader: Reader;
  private readonly current: Current;
  private readonly writers = new Semaphore(1);

  constructor(
    id: string,
    private readonly parts: EngineParts,
  ) {
    this.current = new Current(id, parts.vault, parts.loader, parts.activation);
    this.reader = this.current;
  }

  /** Runs `task` as the only writer. If `signal` aborts while it waits for its turn, it never runs. */
  write<Result>(task: (writer: Writer) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return this.writers.run(async () => {
      // A dropped collection has no entry, and is refused here.
      this.parts.vault.entry(this.current.id);
      const writer = new Writer(this.current, this.parts);
      try {
        return await task(writer);
      } finally {
        writer.end();
      }
    }, signal);
  }

  /** Seals the trees. All calls have ended by now. */
  close(): Promise<void> {
    const { vault, activation } = this.parts;
    return this.current.publish(async (visible) => {
      const { version, serving } = visible;
      visible.serving = undefined;
      if (version && serving && !vault.stopped)
        await activation.seal(version, await vault.log(version.entry.id), serving);
    });
  }
}
