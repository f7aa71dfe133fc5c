/** Turns of the event loop that work gets before the time jumps. Work on a simulated disk pauses less often than this. */
const TURNS = 8;

/** A time that moves only when it is spun, or when nothing is left to do but wait. So no test depends on the machine. */
export class FakeTime {
  moment = 0;
  waits = new Set();
  turns = 0;
  isTurning = false;

  now() {
    return this.moment;
  }

  scatter() {
    return 0;
  }

  spinUntil(moment) {
    this.moment = Math.max(this.moment, moment);
  }

  /** Stands for work that takes this long. */
  work(milliseconds) {
    this.moment += milliseconds;
  }

  /** Settles when nothing waits any more. */
  async idle() {
    while (this.isTurning) await new Promise(setImmediate);
  }

  approach(moment, wake) {
    const wait = { moment, wake };
    this.waits.add(wait);
    this.turns = 0;
    if (!this.isTurning) setImmediate(() => this.turn());
    this.isTurning = true;
    return () => this.waits.delete(wait);
  }

  turn() {
    const [first] = [...this.waits].sort((left, right) => left.moment - right.moment);
    this.isTurning = first !== undefined;
    if (!first) return;
    setImmediate(() => this.turn());
    if (++this.turns < TURNS) return;
    this.turns = 0;
    this.waits.delete(first);
    this.spinUntil(first.moment - 0.001);
    first.wake();
  }
}
