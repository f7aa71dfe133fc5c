import { Semaphore } from '../../locks.js';
import type { BackgroundWork } from '../api/types.js';
import type { Answer } from '../commit/batches.js';
import { loadedBytes } from '../planning/cost.js';
import type { Loader } from '../serving/loader.js';
import { Background } from './background.js';
import { Current, type Reader, type Upstream } from './current.js';
import { Writer, type WriterParts } from './writer.js';

/** Calls share a frame up to this many rows, so that none waits long for the others. */
const MOST_SHARED_ROWS = 1024;

export interface EngineParts extends WriterParts {
  loader: Loader;
  /** Set in a replica. */
  upstreamOf?: (current: Current) => Upstream;
}

/** Makes several calls of one kind in one turn, and answers each. */
export type Together<Call> = (writer: Writer, calls: Call[]) => Promise<Answer[]>;

interface Gathering {
  task: unknown;
  calls: unknown[];
  rows: number;
  answers: Promise<Answer[]>;
}

/** Orders the work on one collection: any number of readers, one writer at a time, and one job in the background. */
export class Engine {
  readonly reader: Reader;
  private readonly current: Current;
  private readonly background: Background;
  private readonly writers = new Semaphore(1);
  /** The last turn in the queue, while it has not begun and others may join it. */
  private gathering: Gathering | undefined;
  private lastJobTurn: Promise<void> | undefined;

  constructor(
    id: string,
    private readonly parts: EngineParts,
  ) {
    this.current = new Current(id, parts.vault, parts.loader, parts.activation, parts.upstreamOf);
    this.reader = this.current;
    this.background = new Background(parts, (job) => {
      if (job === this.background.job)
        this.lastJobTurn = this.turn((writer) => writer.settle(job)).then(() => undefined);
    });
  }

  get backgroundWork(): BackgroundWork | undefined {
    return this.background.describe();
  }

  /** What the collection takes of memory, if it is loaded. Nothing secret is in it. */
  get loaded(): { bytes: number; hasTrees: boolean } | undefined {
    const [rungs, { layout }] = [this.current.rungs(), this.current];
    return (
      rungs && { bytes: loadedBytes(layout, this.parts.resources.parameters, rungs), hasTrees: layout.index.usesTrees }
    );
  }

  /** Runs `task` as the only writer. If `signal` aborts while it waits for its turn, it never runs. */
  write<Result>(task: (writer: Writer) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const { upstream } = this.current;
    this.gathering = undefined;
    return this.turn(async (writer) => {
      if (upstream) await upstream.beforeWrite();
      // A dropped collection has no entry, and is refused here.
      this.parts.vault.entry(this.current.id);
      return task(writer);
    }, signal);
  }

  /** The same, for calls that share a turn, and so a sync, with those of their kind that wait next to them. */
  async writeTogether<Call>(task: Together<Call>, call: Call, rows: number): Promise<number> {
    const open = this.gathering;
    const gathering = open?.task === task && open.rows + rows <= MOST_SHARED_ROWS ? open : this.gather(task);
    const position = gathering.calls.push(call) - 1;
    gathering.rows += rows;
    const answer = (await gathering.answers)[position];
    if (typeof answer !== 'number') throw answer;
    return answer;
  }

  /** For a process that is no longer the writer. It settles when the writes under way have ended, and any job is gone. */
  stopWriting(reason: Error): Promise<void> {
    return this.turn(() => this.background.cancel(reason));
  }

  /** Stops any upkeep, and seals the trees. All calls have ended by now. */
  async close(): Promise<void> {
    const { vault, activation } = this.parts;
    await this.turn((writer) => writer.stopJob());
    await this.lastJobTurn;
    if (this.current.upstream) return this.current.upstream.close();
    await this.current.publish(async (visible) => {
      const { version, serving } = visible;
      visible.serving = undefined;
      if (version && serving && !vault.stopped)
        await activation.seal(version, await vault.log(version.entry.id), serving);
    });
  }

  private gather<Call>(task: Together<Call>): Gathering {
    const calls: Call[] = [];
    const answers = this.write(async (writer) => {
      // A turn that is free begins at once. Calls that are made in the same tick still get to join it.
      await Promise.resolve();
      if (this.gathering?.calls === calls) this.gathering = undefined;
      return task(writer, calls);
    });
    this.gathering = { task, calls, rows: 0, answers };
    const forget = (): void => {
      if (this.gathering?.calls === calls) this.gathering = undefined;
    };
    answers.catch(forget);
    return this.gathering;
  }

  /** Removing large files takes long, so a turn leaves that until the next writer has been let in. */
  private async turn<Result>(task: (writer: Writer) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const writer = new Writer(this.current, this.background, this.parts);
    try {
      return await this.writers.run(() => task(writer), signal);
    } finally {
      await writer.end();
    }
  }
}
