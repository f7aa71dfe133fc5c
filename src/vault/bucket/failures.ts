// What each way in which an S3 request can fail means: whether to try again, and what to tell the operator.
import { OnyxError } from '../../errors.js';
import type { Reply } from './exchange.js';
import { textIn } from './xml.js';

export interface Failure {
  /** S3's error code, the system's, or the status. */
  reason: string;
  remedy: string;
  /** Whether the same request may succeed later. */
  passing: boolean;
  /** Whether the store may have carried it out all the same. */
  inDoubt: boolean;
  /** Whether other credentials could help. */
  denied?: boolean;
  cause?: unknown;
}

/** A request that the store is known not to have carried out. */
export class RefusedRequest extends OnyxError {}

const PASSING_CODES = [
  'ConditionalRequestConflict',
  'OperationAborted',
  'RequestTimeout',
  'IncompleteBody',
  'XAmzContentSHA256Mismatch',
  'InternalError',
  'ServiceUnavailable',
  'SlowDown',
];
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];
const RENEW = 'Renew the credentials.';
const REMEDIES = new Map([
  ['NoSuchBucket', 'Check the name, or create the bucket: Onyx makes none.'],
  ['AccessDenied', 'Check that the credentials may list the bucket, and get, put and delete under this prefix.'],
  ['InvalidAccessKeyId', 'Check the access key id.'],
  ['SignatureDoesNotMatch', 'Check the secret key and the region.'],
  ['AuthorizationHeaderMalformed', 'Check the region.'],
  ['ExpiredToken', RENEW],
  ['InvalidToken', RENEW],
  ['TokenRefreshRequired', RENEW],
  ['RequestTimeTooSkewed', "Set this machine's clock."],
  ['NotImplemented', 'Onyx needs a store that takes conditional writes (If-None-Match) and multipart uploads.'],
  ['SlowDown', 'The store is overloaded. Try again later.'],
]);

/** The store's own words may be anything, so only a plain code gets into a message. */
function plainWord(text: unknown): string | undefined {
  return typeof text === 'string' && /^[\w-]{1,64}$/.test(text) ? text : undefined;
}

export function failureOfReply({ status, headers, body }: Reply): Failure {
  const code = plainWord(textIn(body.toString(), 'Code'));
  const region = plainWord(headers['x-amz-bucket-region']);
  const isMisdirected = Math.floor(status / 100) === 3 || code === 'AuthorizationHeaderMalformed';
  const remedy = isMisdirected && region ? `The bucket is in the region ${region}.` : REMEDIES.get(code ?? '');
  // A 200 that gets here has an error inside it, or was cut off.
  const isBroken = (status >= 500 && status !== 501) || (status < 300 && !code);
  return {
    reason: code ?? (status < 300 ? 'not a reply of S3' : `status ${status}`),
    remedy: remedy ?? 'Check the endpoint and the store.',
    passing: isBroken || [408, 409, 429].includes(status) || PASSING_CODES.includes(code ?? ''),
    inDoubt: status >= 500 || status < 300,
    denied: [400, 401, 403].includes(status),
  };
}

export function failureOfConnection(cause: unknown, origin: string): Failure {
  const reason = plainWord((cause as NodeJS.ErrnoException).code) ?? 'no reply';
  const isUntrusted = /CERT|SELF_SIGNED|LEAF_SIGNATURE/.test(reason);
  const remedy = isUntrusted
    ? `Check the certificate of ${origin}, or name its authority in NODE_EXTRA_CA_CERTS.`
    : `Check that the store at ${origin} is running and can be reached.`;
  return { reason, remedy, passing: !isUntrusted, inDoubt: !isUntrusted && !NEVER_CONNECTED.includes(reason), cause };
}

export function errorOf({ reason, remedy, inDoubt, cause }: Failure, action: string): OnyxError {
  const Kind = inDoubt ? OnyxError : RefusedRequest;
  return new Kind(reason === 'NoSuchBucket' ? 'NOT_FOUND' : 'IO', `Cannot ${action} (${reason}). ${remedy}`, { cause });
}
