/**
 * Every error that a client can get. A `Refusal` has a fixed reason, which gives its HTTP status and is what the log
 * records. Errors of the library and of Fastify are turned into one by `toRefusal`.
 */

import { type ErrorCode, OnyxError } from '../index.js';

/** Each reason for which the server refuses a request, with its HTTP status and the library's nearest code. */
const reasons = {
  malformed: [400, 'INVALID_ARGUMENT'],
  unsupported: [400, 'INVALID_ARGUMENT'],
  unindexed_field: [400, 'INVALID_ARGUMENT'],
  invalid_value: [400, 'INVALID_ARGUMENT'],
  too_large: [400, 'TOO_LARGE'],
  reply_too_large: [400, 'TOO_LARGE'],
  too_many_matches: [400, 'TOO_LARGE'],
  long_string: [400, 'INVALID_ARGUMENT'],
  unauthorized: [401, 'INVALID_ARGUMENT'],
  revoked: [401, 'INVALID_ARGUMENT'],
  forbidden: [403, 'INVALID_ARGUMENT'],
  read_only: [403, 'INVALID_ARGUMENT'],
  forgeable: [403, 'INVALID_ARGUMENT'],
  backups_off: [403, 'INVALID_ARGUMENT'],
  not_found: [404, 'NOT_FOUND'],
  missing_point: [404, 'NOT_FOUND'],
  stalled: [408, 'INVALID_ARGUMENT'],
  already_exists: [409, 'ALREADY_EXISTS'],
  body_too_large: [413, 'TOO_LARGE'],
  not_json: [415, 'INVALID_ARGUMENT'],
  out_of_range: [422, 'INVALID_ARGUMENT'],
  storage: [500, 'IO'],
  internal: [500, 'IO'],
  busy: [503, 'BUSY'],
  shard_down: [503, 'BUSY'],
  shards_differ: [503, 'BUSY'],
  not_ready: [503, 'BUSY'],
  no_writer: [503, 'BUSY'],
  writer_lost: [503, 'IO'],
  behind: [503, 'BUSY'],
  closing: [503, 'CLOSED'],
  full: [507, 'FULL'],
} as const satisfies Record<string, readonly [number, ErrorCode]>;

export type Reason = keyof typeof reasons;

/** These follow from what is stored, after the same reads as a success. Logs and metrics record them as successes. */
const secretReasons: Reason[] = ['missing_point', 'reply_too_large', 'too_many_matches', 'long_string'];

export function isSecret(error: unknown): boolean {
  return secretReasons.includes(toRefusal(error).reason);
}

const longestMessage = 2000;

/** An error reply. The message may quote user data and goes to the client alone; the rest is safe to log. */
export class Refusal extends Error {
  readonly reason: Reason;
  readonly status: number;
  readonly code: ErrorCode;

  constructor(reason: Reason, message: string, code?: ErrorCode) {
    // What it quotes may be as long as the body.
    super(message.length > longestMessage ? `${message.slice(0, longestMessage)}...` : message);
    this.reason = reason;
    this.status = reasons[reason][0];
    this.code = code ?? reasons[reason][1];
  }
}

export function malformed(message: string): Refusal {
  return new Refusal('malformed', `Wrong input: ${message}`);
}

/** Qdrant's wording for a request whose parts do not go together. */
export function badRequest(message: string): Refusal {
  return new Refusal('malformed', `Bad request: ${message}`);
}

export function invalidBody(message: string): Refusal {
  return new Refusal('out_of_range', `Validation error in JSON body: ${message}`);
}

export function notJson(message: string): Refusal {
  return new Refusal('malformed', `Format error in JSON body: ${message}`);
}

/** Qdrant's wording, which some clients look for. */
export function noSuchCollection(name: string): Refusal {
  return new Refusal('not_found', `Not found: Collection \`${name}\` doesn't exist!`);
}

export function bodyTooLarge(maxBodyBytes: number): Refusal {
  const remedy = 'Send smaller batches, or raise --max-body-bytes.';
  return new Refusal('body_too_large', `The body is over the limit of ${maxBodyBytes} bytes. ${remedy}`);
}

export function unsupported(feature: string, remedy?: string): Refusal {
  return new Refusal('unsupported', `Onyx does not support ${feature}.${remedy ? ` ${remedy}` : ''}`);
}

/** Refuses the first of the named features that an object sets. Clients send null for those that they leave out. */
export function refuseFeatures(object: object, features: readonly string[]): void {
  const used = features.find((feature) => (object as Record<string, unknown>)[feature] != null);
  if (used !== undefined) throw unsupported(`\`${used}\``);
}

const reasonsByCode: Partial<Record<ErrorCode, Reason>> = {
  INVALID_ARGUMENT: 'invalid_value',
  NOT_FOUND: 'not_found',
  ALREADY_EXISTS: 'already_exists',
  TOO_LARGE: 'too_large',
  FULL: 'full',
  BUSY: 'busy',
  LOCKED: 'writer_lost',
  CLOSED: 'closing',
};

/** The library's messages name its settings, which a Qdrant client cannot reach. */
const flagsBySetting = { maxRecordBytes: '--max-record-bytes', maxTags: '--max-tags' };

function fromLibrary({ code, message }: OnyxError): Refusal {
  if (message.includes('autoFilter.text')) {
    const remedy = 'Create a text index on that key, which keeps its long strings in memory.';
    return new Refusal('long_string', `Bad request: a string is too long to be matched as text. ${remedy}`);
  }
  const flag = Object.entries(flagsBySetting).find(([setting]) => message.includes(setting))?.[1];
  const remedy = flag
    ? ` "onyx serve ${flag} N" sets it for new collections, and "onyx configure --url URL COLLECTION ${flag} N" for this one.`
    : '';
  return new Refusal(reasonsByCode[code] ?? 'storage', message + remedy, code);
}

interface FrameworkError extends Error {
  statusCode?: number;
  validation?: { keyword: string }[];
}

export function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof OnyxError) return fromLibrary(error);
  const { statusCode = 500, validation, message } = (error ?? {}) as FrameworkError;
  if (validation?.some(({ keyword }) => keyword === 'minimum' || keyword === 'maximum')) {
    return invalidBody(message);
  }
  if (validation) return notJson(message);
  if (statusCode === 415) return new Refusal('not_json', 'Send the body as Content-Type: application/json.');
  if (statusCode < 500) return malformed(message);
  return new Refusal('internal', "Service internal error. This is a bug; the server's log says where.");
}
