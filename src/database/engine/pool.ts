// The engines that are in memory. Each call borrows one, which is made if need be. When they hold more than the database's
// `memory`, those that have been idle the longest are closed: their trees are sealed, as when the database closes.
//
// The host sees that. It follows from which collections were used, and from sizes and rungs, which are all public.
import { warnProcess } from '../../warning.js';
import type { BackgroundWork } from '../api/types.js';
import { Engine, type EngineParts } from './engine.js';

/** Each holds two or three files open. */
const MOST_WITH_TREES = 200;
/** A large budget would otherwise fill with engines that hold nothing. */
const MOST_ENGINES = 16_384;
/** What an engine, its layout and its log take, loaded or not. */
const ENGINE_BYTES = 32 * 1024;
/** What every collection adds to the process by its entry and its mark in the anchor, the heap's slack included. */
const LISTED_BYTES = 2000;
/** However many collections there are, the loaded ones keep a quarter of the budget. */
const MOST_LISTED_SHARE = 3 / 4;

interface Member {
  engine: Engine;
  borrowers: number;
  /** As of its last call. */
  bytes: number;
  /** Set while engines that left before it came are still closing. Its own forerunner may be among them. */
  waitsFor: Promise<void> | undefined;
}

export class EnginePool {
  private enginesBytes = 0;
  /** From the least recently used. */
  private readonly members = new Map<string, Member>();
  private readonly withTrees = new Set<string>();
  private closing: Promise<void> | undefined;

  constructor(
    private readonly parts: EngineParts,
    readonly budgetBytes: number,
  ) {}

  get usedBytes(): number {
    const listedBytes = LISTED_BYTES * this.parts.vault.roster.size;
    return this.enginesBytes + Math.min(listedBytes, Math.floor(MOST_LISTED_SHARE * this.budgetBytes));
  }

  /** Lends a collection's engine for the length of `task`. Calls begin in the order in which they are made. */
  async use<Result>(id: string, task: (engine: Engine) => Promise<Result>): Promise<Result> {
    const member = this.borrow(id);
    try {
      if (member.waitsFor) await member.waitsFor;
      return await task(member.engine);
    } finally {
      this.giveBack(id, member);
    }
  }

  /** Lends them all at once. */
  async useAll(ids: string[], task: (engines: Engine[]) => Promise<void>): Promise<void> {
    const members = ids.map((id) => this.borrow(id));
    try {
      await this.closing;
      await task(members.map(({ engine }) => engine));
    } finally {
      for (const [position, id] of ids.entries()) this.giveBack(id, members[position]);
    }
  }

  /** How many collections are loaded, and what they do in the background. */
  describe(): { loaded: number; background: BackgroundWork[] } {
    const engines = Array.from(this.members.values(), ({ engine }) => engine);
    return {
      loaded: engines.filter(({ loaded }) => loaded).length,
      background: engines.flatMap(({ backgroundWork }) => backgroundWork ?? []),
    };
  }

  async stopWriting(reason: Error): Promise<void> {
    await Promise.allSettled(Array.from(this.members.values(), ({ engine }) => engine.stopWriting(reason)));
  }

  /** All calls have ended by now. */
  async close(): Promise<void> {
    await this.closing;
    for (const { engine } of this.members.values()) await engine.close();
  }

  private borrow(id: string): Member {
    const member = this.members.get(id) ?? this.newMember(id);
    this.members.delete(id);
    this.members.set(id, member);
    if (this.withTrees.delete(id)) this.withTrees.add(id);
    member.borrowers++;
    return member;
  }

  private newMember(id: string): Member {
    const member: Member = { engine: new Engine(id, this.parts), borrowers: 0, bytes: 0, waitsFor: this.closing };
    void this.closing?.then(() => {
      member.waitsFor = undefined;
    });
    return member;
  }

  private giveBack(id: string, member: Member): void {
    member.borrowers--;
    const { loaded } = member.engine;
    const bytes = ENGINE_BYTES + (loaded?.bytes ?? 0);
    this.enginesBytes += bytes - member.bytes;
    member.bytes = bytes;
    if (loaded?.hasTrees) this.withTrees.add(id);
    else this.withTrees.delete(id);
    if (!this.parts.vault.roster.entry(id)) this.removeIfIdle(id);
    // The one that was used last stays whatever its size, or every call would load it again.
    this.removeWhile(
      this.members.keys(),
      id,
      () => this.usedBytes > this.budgetBytes || this.members.size > MOST_ENGINES,
    );
    this.removeWhile(this.withTrees, id, () => this.withTrees.size > MOST_WITH_TREES);
  }

  private removeWhile(ids: Iterable<string>, spared: string, isTooMuch: () => boolean): void {
    if (!isTooMuch()) return;
    for (const id of ids) {
      if (id !== spared) this.removeIfIdle(id);
      if (!isTooMuch()) return;
    }
  }

  private removeIfIdle(id: string): void {
    const member = this.members.get(id);
    if (!member || member.borrowers > 0 || member.engine.backgroundWork) return;
    this.members.delete(id);
    this.withTrees.delete(id);
    this.enginesBytes -= member.bytes;
    const closing: Promise<void> = Promise.resolve(this.closing)
      .then(() => member.engine.close())
      .catch((error: Error) => warnProcess(`Could not unload a collection: ${error.message}`))
      .then(() => {
        this.parts.vault.releaseLog(id);
        if (this.closing === closing) this.closing = undefined;
      });
    this.closing = closing;
  }
}
