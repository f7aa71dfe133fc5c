// A client of etcd's JSON gateway (version 3.4 and later). Keys and values travel in base64, 64-bit numbers as strings,
// and a field that has its default value is left out: a transaction that failed has no `succeeded`.
//
// A request that gets no answer is sent again, to the next member. It may have taken effect all the same, so every
// caller's request must be safe to repeat.
import type { Agent, IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { OnyxError, printable } from '../errors.js';
import { isAnyObject, isBoolean, isString, listOf, objectWith, optional } from '../json-checks.js';
import { ANCHOR_DEADLINE_MS } from '../vault/anchor.js';
import { type CheckedEtcdOptions, checkEtcdOptions, type EtcdOptions } from './etcd-options.js';

/** Long enough for etcd to elect a leader of its own, and short enough that the error is this file's. */
const PATIENCE_MS = (2 / 3) * ANCHOR_DEADLINE_MS;
/** A member that hangs must not use up a lease. It doubles with each round, in case all are merely slow. */
const FIRST_TIMEOUT_MS = 750;
const PAUSE_MS = 100;

export interface KeyValue {
  value?: string;
  create_revision: string;
  lease?: string;
}

export interface Transaction {
  compare: object[];
  success: object[];
  failure: object[];
}

export interface Outcome {
  succeeded: boolean;
  /** For each operation of the branch that ran, the key that it read, if that exists. */
  found: (KeyValue | undefined)[];
  /** Whether it was sent before, with no answer. */
  wasRepeated: boolean;
}

interface TransactionReply {
  succeeded?: boolean;
  responses?: { response_range?: { kvs?: KeyValue[] } }[];
}

const isKeyValue = objectWith({ value: optional(isString), create_revision: isString, lease: optional(isString) });
const isRangeResponse = objectWith({ response_range: objectWith({ kvs: optional(listOf(isKeyValue)) }) });
const isTransactionReply = objectWith({ succeeded: optional(isBoolean), responses: optional(listOf(isAnyObject)) });

/** A read that went unanswered must not pass for a key that is absent: with no anchor, any copy would be trusted. */
function answers(reply: TransactionReply, { success, failure }: Transaction): boolean {
  const isAnswered = (operation: object, position: number): boolean =>
    !('request_range' in operation) || isRangeResponse(reply.responses?.[position]);
  return isTransactionReply(reply) && (reply.succeeded ? success : failure).every(isAnswered);
}

/** An answer that asking again would not change. */
class Refused extends Error {}

/** Holds if the key was created at this revision. Revision 0 means that it does not exist. */
export function createdAt(key: string, revision: string): object {
  return { key, target: 'CREATE', result: 'EQUAL', create_revision: revision };
}

export function reading(key: string): object {
  return { request_range: { key } };
}

function isLasting(error: unknown): boolean {
  const { code = '' } = error as NodeJS.ErrnoException;
  return error instanceof Refused || /CERT|SSL|TLS|SIGNATURE|EPROTO/.test(code);
}

/** A streaming call, as a lease's renewal is, answers in lines, each with a `result` or an `error`. */
function parseReply(status: number, text: string): object {
  let reply: { header?: object; result?: object; message?: string; error?: { message?: string } } | undefined;
  try {
    reply = JSON.parse(text.split('\n')[0]);
  } catch {
    // Reported below, with the text.
  }
  if (status === 200 && (reply?.result || reply?.header)) return reply.result ?? reply;
  const reason = `${status} ${printable(
    String(reply?.message ?? reply?.error?.message ?? text)
      .trim()
      .slice(0, 200),
  )}`;
  const mayPass = status >= 500 || [408, 499].includes(status) || (status === 200 && reply?.error);
  throw mayPass || reason.includes('too many requests') ? new Error(reason) : new Refused(reason);
}

export class Etcd {
  // These are truly private, so that logging an anchor never prints the client's key.
  readonly #options: CheckedEtcdOptions;
  readonly #agents = new Map<string, Agent>();
  /** The member that answered last. */
  #preferred = 0;
  #isClosed = false;

  constructor(options: EtcdOptions) {
    this.#options = checkEtcdOptions(options);
  }

  keyOf(name: string): string {
    return Buffer.from(this.#options.prefix + name).toString('base64');
  }

  /** It is linearizable, even if it only reads: a member that is cut off from the others does not answer. */
  async transact(transaction: Transaction): Promise<Outcome> {
    const reply = await this.call<TransactionReply>('kv/txn', transaction);
    if (!answers(reply, transaction)) {
      throw new OnyxError(
        'IO',
        "Cannot use etcd (its reply does not fit the request). Check that the endpoints are etcd's.",
      );
    }
    const { succeeded = false, responses = [], wasRepeated } = reply;
    return { succeeded, found: responses.map((response) => response.response_range?.kvs?.[0]), wasRepeated };
  }

  async call<Reply>(path: string, request: object): Promise<Reply & { wasRepeated: boolean }> {
    const { endpoints } = this.#options;
    const deadline = performance.now() + PATIENCE_MS;
    const reasons = new Map<URL, unknown>();
    for (let timeoutMs = FIRST_TIMEOUT_MS; ; timeoutMs *= 2) {
      const first = this.#preferred;
      for (let step = 0; step < endpoints.length; step++) {
        const position = (first + step) % endpoints.length;
        const leftMs = deadline - performance.now();
        if (leftMs < 1 || this.#isClosed) throw this.#failure(reasons);
        try {
          const reply = await this.#post(endpoints[position], path, request, Math.min(timeoutMs, leftMs));
          this.#preferred = position;
          return { ...(reply as Reply), wasRepeated: reasons.size > 0 };
        } catch (error) {
          reasons.set(endpoints[position], error);
        }
      }
      if ([...reasons.values()].every(isLasting)) throw this.#failure(reasons);
      await sleep(PAUSE_MS);
    }
  }

  /** Ends the calls in flight, and refuses later ones. Idle connections never keep a process alive, even without this. */
  close(): void {
    this.#isClosed = true;
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #failure(reasons: Map<URL, unknown>): OnyxError {
    const told = [...reasons].map(([{ origin }, error]) => {
      const { message, code } = error as NodeJS.ErrnoException;
      return `${origin}: ${code ?? message}`;
    });
    const remedy = 'Check the endpoints and the certificates, and that most of its members are up.';
    return new OnyxError('IO', `Cannot use etcd (${told.join('; ') || 'closed'}). ${remedy}`, {
      cause: [...reasons.values()][0],
    });
  }

  async #post(endpoint: URL, path: string, body: object, timeoutMs: number): Promise<object> {
    const { protocol } = endpoint;
    const http = protocol === 'https:' ? await import('node:https') : await import('node:http');
    const agent = this.#agents.get(protocol) ?? new http.Agent({ keepAlive: true, ...this.#options.tls });
    this.#agents.set(protocol, agent);
    const request = http.request(new URL(`/v3/${path}`, endpoint), { method: 'POST', agent });
    const timer = setTimeout(() => request.destroy(new Error('no reply in time')), timeoutMs);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request.on('response', resolve).on('error', reject).end(JSON.stringify(body));
      });
      return parseReply(response.statusCode ?? 0, Buffer.concat(await response.toArray()).toString());
    } finally {
      clearTimeout(timer);
    }
  }
}
