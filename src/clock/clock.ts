// Paced timing. The host sees when each request and each reply leaves, and so how long the processor worked before it.
// The clock hides that by working in rounds:
//
// 1. A round begins with something whose time the host knows: a call, or a completion from the device.
// 2. The work runs. It says how long it may take, from public sizes alone (costs.ts), and that adds up to whole ticks.
// 3. The requests and replies that it makes are held, and leave together on the last of those ticks.
// 4. Completions that come meanwhile are held too, and begin the next round. Taken at once, they would be noticed only
//    when the work had ended, and whatever followed from them would carry that moment.
//
// Ticks count from the start of each round. On a fixed grid, work that began just before a tick would miss it more often
// the longer it took, and many calls would give its length away.
//
// A round that is not done in time has overrun. Its length is doubled until it is, so the host learns little more than that.
import { allowFor, openRounds } from './costs.js';
import type { Time } from './time.js';

/** A late round doubles, but grows by no more ticks than this at a time. */
const LONGEST_STEP = 2048;
/** The same for work that turns up between rounds. A timer may have started it, long after the last. */
const LONGEST_STEP_BETWEEN_ROUNDS = 256;
/** Calls that came faster than their allowances would keep a round open for ever. Past this age they no longer add to it. */
const OLDEST_GROWING_ROUND = 800;

interface Round {
  start: number;
  /** The ticks that its work has been allowed. */
  allowed: number;
  /** The ticks that it lasts since it overran, and 0 if it has not. */
  overrunTo: number;
  isGrowing: boolean;
}

/** The first length from `length` on that reaches `needed`. */
function lengthened(length: number, needed: number, longestStep: number): number {
  let result = length;
  while (result < needed && result < longestStep) result *= 2;
  return result < needed ? result + Math.ceil((needed - result) / longestStep) * longestStep : result;
}

export class Clock {
  rounds = 0;
  overruns = 0;
  private readonly tickMs: number;
  /** The round in progress, or else the last. */
  private round: Round;
  private readonly requests: (() => void)[] = [];
  private readonly replies: (() => void)[] = [];
  /** A program's tasks in progress, and whether a reply that is held may be for one. */
  private tasks = 0;
  private resumesTask = false;
  private readonly completions: (() => void)[] = [];

  constructor(
    readonly tickMicroseconds: number,
    private readonly time: Time,
  ) {
    this.tickMs = tickMicroseconds / 1000;
    this.round = { start: time.now(), allowed: 1, overrunTo: 0, isGrowing: true };
  }

  /** The time as the host could work it out. It stands still during a round, so decisions may rest on it. */
  now(): number {
    return this.isOpen ? this.round.start : this.time.now();
  }

  /** Notes that a call has come. Its work, from the checks of its arguments on, belongs to a round. */
  arrive(): void {
    if (!this.isOpen) this.begin();
    else if (this.requests.length + this.replies.length > 0 && this.age > OLDEST_GROWING_ROUND)
      this.round.isGrowing = false;
    allowFor('call');
  }

  /** Runs a whole call. */
  call<Result>(work: () => Promise<Result>): Promise<Result> {
    this.arrive();
    return this.reply(work());
  }

  /** Holds a call's result, or its failure, until the end of its round. */
  reply<Result>(answer: Promise<Result>): Promise<Result> {
    return this.held(answer, () => {
      this.resumesTask ||= this.tasks > 0;
    });
  }

  /** Runs a program's task that makes calls. What it does before, between and after them belongs to rounds too. */
  task<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    this.arrive();
    allowFor('task');
    this.tasks++;
    return this.held(new Promise<Result>((resolve) => resolve(work())), () => this.tasks--);
  }

  /** Makes a request at the end of this round, and settles at the start of a later one. `onAnswer` runs just before. */
  request<Result>(send: () => Promise<Result> | Result, onAnswer?: () => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      const succeed = (result: Result): void =>
        this.receive(() => {
          onAnswer?.();
          resolve(result);
        });
      const fail = (error: unknown): void => this.receive(() => reject(error));
      this.hold(this.requests, () => void new Promise<Result>((sent) => sent(send())).then(succeed, fail));
    });
  }

  /**
   * For work in other threads, which rounds do not wait for. It seems to take `ticks`, or if it overruns, twice or four
   * times that, and so on. A failure or an abort ends it at once.
   */
  async stretch<Result>(ticks: number, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const [start, allowed] = [this.now(), Math.max(1, Math.ceil(ticks))];
    try {
      const result = await work();
      const length = lengthened(allowed, (this.time.now() - start) / this.tickMs, Number.POSITIVE_INFINITY);
      this.rounds++;
      if (length > allowed) this.overruns++;
      await this.reach(start + length * this.tickMs, signal);
      signal?.throwIfAborted();
      return result;
    } finally {
      await new Promise<void>((resume) => this.receive(resume));
    }
  }

  /** A pause that counts from `now`, and ends as a completion does. An abort ends it early. */
  async sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    await this.reach(this.now() + milliseconds, signal);
    await new Promise<void>((resume) => this.receive(resume));
  }

  /** For `allowFor`. */
  extend(ticks: number): void {
    if (this.round.isGrowing) this.round.allowed += ticks;
  }

  private get isOpen(): boolean {
    return openRounds.has(this);
  }

  /** In ticks. */
  private get age(): number {
    return (this.time.now() - this.round.start) / this.tickMs;
  }

  private get length(): number {
    return Math.max(Math.ceil(this.round.allowed), this.round.overrunTo);
  }

  private held<Result>(answer: Promise<Result>, onReady: () => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      const hold = (release: () => void): void => {
        onReady();
        this.hold(this.replies, release);
      };
      answer.then(
        (result) => hold(() => resolve(result)),
        (error) => hold(() => reject(error)),
      );
    });
  }

  private reach(moment: number, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const stop = (): void => {
        cancel();
        resolve();
      };
      const cancel = this.time.approach(moment, () => {
        signal?.removeEventListener('abort', stop);
        this.time.spinUntil(moment);
        resolve();
      });
      signal?.addEventListener('abort', stop, { once: true });
    });
  }

  /**
   * Work leaves the processor's caches colder or warmer, which moves the requests after it by a tenth of a microsecond.
   * Against exact ticks that shows in single calls, so each round's ticks are put off by a random part of one.
   */
  private begin(): void {
    const start = this.time.now() + this.time.scatter() * this.tickMs;
    this.round = { start, allowed: 1, overrunTo: 0, isGrowing: true };
    this.rounds++;
    openRounds.add(this);
    this.awaitEnd();
  }

  private receive(deliver: () => void): void {
    if (this.isOpen || this.completions.length > 0) {
      this.completions.push(deliver);
      return;
    }
    this.begin();
    deliver();
  }

  /** Work that had paused when its round ended has overrun that round, which is then taken up again. */
  private hold(queue: (() => void)[], release: () => void): void {
    queue.push(release);
    if (this.isOpen) return;
    this.overrun(LONGEST_STEP_BETWEEN_ROUNDS);
    openRounds.add(this);
    this.awaitEnd();
  }

  private overrun(longestStep: number): void {
    if (this.round.overrunTo === 0) this.overruns++;
    // One tick more leaves time to come back for the end.
    this.round.overrunTo = lengthened(this.length, this.age + 1, longestStep);
  }

  private awaitEnd(): void {
    const { length } = this;
    const end = this.round.start + length * this.tickMs;
    this.time.approach(end, () => {
      if (this.age > this.length) this.overrun(LONGEST_STEP);
      if (this.length === length) this.release(end);
      else this.awaitEnd();
    });
  }

  private release(end: number): void {
    const [requests, replies] = [this.requests.splice(0), this.replies.splice(0)];
    openRounds.delete(this);
    this.time.spinUntil(end);
    for (const send of requests) send();
    for (const answer of replies) answer();
    const count = this.completions.length;
    // Callers go first. Behind the next round's work, what they do with their replies would be late by its length.
    if (count > 0 && replies.length > 0) setImmediate(() => this.deliver(count));
    else if (count > 0) this.deliver(count);
    if (this.resumesTask) this.resumeTasks();
  }

  /** A task gets as long to work on a reply as the reply took to make, so that larger ones get more. */
  private resumeTasks(): void {
    const { allowed } = this.round;
    this.resumesTask = false;
    if (!this.isOpen) this.begin();
    this.extend(allowed);
    allowFor('task');
  }

  /** A call may have begun a round by now. Completions that came during its work wait for its end. */
  private deliver(count: number): void {
    const due = this.completions.splice(0, this.isOpen ? count : this.completions.length);
    if (due.length > 0 && !this.isOpen) this.begin();
    for (const deliver of due) deliver();
  }
}
