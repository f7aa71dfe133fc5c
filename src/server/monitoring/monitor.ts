import { type DestinationStream, destination, type Logger, pino, stdTimeFunctions } from 'pino';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { IoEvent } from '../../index.js';
import { isSecret, type Refusal } from '../refusal.js';

/** How one request ended. `route` is a fixed name, never the path, which holds a collection's name or an id. */
export interface Outcome {
  route: string;
  seconds: number;
  refusal?: Refusal;
}

/**
 * The server's logs and metrics. The host may read both, so only fixed words and public numbers enter them: no name,
 * id, key, filter or error message, and no count of records or matches.
 */
export class Monitor {
  readonly log: Logger;
  readonly #registry = new Registry();
  readonly #requests = this.#counter('onyx_requests_total', 'Requests answered.', ['route', 'status']);
  readonly #refusals = this.#counter('onyx_refusals_total', 'Requests refused or failed.', ['route', 'reason']);
  readonly #capped = this.#counter('onyx_capped_limits_total', 'Limits that --max-results lowered.', []);
  readonly #warned = this.#counter('onyx_warnings_total', 'Requests with a field that was ignored.', ['route']);
  readonly #diskRequests = this.#counter('onyx_disk_requests_total', 'Reads and writes that the host saw.', ['op']);
  readonly #diskBytes = this.#counter('onyx_disk_bytes_total', 'Bytes of those reads and writes.', ['op']);
  readonly #seconds = new Histogram({
    name: 'onyx_request_seconds',
    help: 'Time from the headers of a request to its reply.',
    labelNames: ['route'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    registers: [this.#registry],
  });
  /** Plain numbers until the next scrape: a search makes hundreds of disk requests, too many for labelled counters. */
  readonly #disk = { read: { requests: 0, bytes: 0 }, write: { requests: 0, bytes: 0 } };

  constructor(level = 'info', stream: DestinationStream = destination({ dest: 2, sync: true })) {
    const formatters = { level: (label: string): object => ({ level: label }) };
    this.log = pino({ level, base: undefined, timestamp: stdTimeFunctions.isoTime, formatters }, stream);
  }

  /** For the `onIo` option of `open`. */
  readonly onIo = ({ op, length }: IoEvent): void => {
    if (op !== 'read' && op !== 'write') return;
    this.#disk[op].requests++;
    this.#disk[op].bytes += length;
  };

  /** Reports a value as it is at each scrape. */
  watch(name: string, help: string, read: () => Promise<number> | number): void {
    const collect = async (): Promise<void> => gauge.set(await read());
    const gauge: Gauge = new Gauge({ name, help, registers: [this.#registry], collect });
  }

  /** The same, for a count that only rises. */
  watchCount(name: string, help: string, read: () => Promise<number>): void {
    const collect = async (): Promise<void> => {
      const count = await read();
      counter.reset();
      counter.inc(count);
    };
    const counter: Counter = new Counter({ name, help, registers: [this.#registry], collect });
  }

  /** Reports a set of values, one for each `task`, as they are at each scrape. */
  watchTasks(name: string, help: string, read: () => Promise<Map<string, number>>): void {
    const collect = async (): Promise<void> => {
      const values = await read();
      gauge.reset();
      for (const [task, value] of values) gauge.set({ task }, value);
    };
    const gauge: Gauge = new Gauge({ name, help, labelNames: ['task'], registers: [this.#registry], collect });
  }

  record({ route, seconds, refusal }: Outcome): void {
    // Whether an id exists is a secret, so that answer is recorded exactly as its opposite would be.
    const failure = refusal && isSecret(refusal) ? undefined : refusal;
    const status = failure?.status ?? 200;
    this.#requests.inc({ route, status });
    this.#seconds.observe({ route }, seconds);
    if (failure === undefined) {
      this.log.debug({ route, status }, 'answered');
      return;
    }
    const { reason, code } = failure;
    this.#refusals.inc({ route, reason });
    this.log[status === 500 ? 'error' : 'warn']({ route, status, reason, code }, 'refused');
  }

  /** The field's name is the client's own text, so only the reply gives it. */
  recordIgnoredField(route: string): void {
    this.#warned.inc({ route });
    this.log.warn({ route }, 'ignored an unknown field, which the reply names');
  }

  recordCappedLimit(): void {
    this.#capped.inc();
  }

  /** Logs where an unexpected error arose, without its message. */
  recordBug(error: unknown): void {
    const { stack = '', message = '' } = error instanceof Error ? error : {};
    const frames = stack.includes(message) ? stack.slice(stack.indexOf(message) + message.length).split('\n') : [];
    this.log.error({ frames: frames.filter((line) => line.startsWith('    at ')).map((line) => line.trim()) }, 'bug');
  }

  metrics(): Promise<string> {
    for (const op of ['read', 'write'] as const) {
      this.#diskRequests.inc({ op }, this.#disk[op].requests);
      this.#diskBytes.inc({ op }, this.#disk[op].bytes);
      this.#disk[op] = { requests: 0, bytes: 0 };
    }
    return this.#registry.metrics();
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }
}
