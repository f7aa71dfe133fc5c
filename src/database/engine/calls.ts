import { OnyxError } from '../../errors.js';

/** The calls in flight on a database, so that `close` can wait for them and refuse new ones. */
export class Calls {
  /** Exports that are paused between records. They cannot be waited for, so `close` ends them. */
  readonly paused = new Set<{ close(): Promise<void> }>();
  private running = 0;
  private closing = false;
  private onIdle: (() => void) | undefined;

  checkOpen(): void {
    if (this.closing) throw new OnyxError('CLOSED', 'The database has been closed. Open it again.');
  }

  async run<Result>(call: () => Promise<Result>): Promise<Result> {
    this.checkOpen();
    this.running++;
    try {
      return await call();
    } finally {
      if (--this.running === 0) this.onIdle?.();
    }
  }

  async drain(): Promise<void> {
    this.closing = true;
    if (this.running > 0) {
      await new Promise<void>((resume) => {
        this.onIdle = resume;
      });
    }
    for (const reader of this.paused) await reader.close();
  }
}
