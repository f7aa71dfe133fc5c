import { OnyxError, quote } from '../../errors.js';
import type { S3Options } from './options.js';

/** S3 allows a key 1,024 bytes, and ours add up to 110 to the prefix. */
const MOST_PREFIX_BYTES = 900;

/** Where a vault's objects lie. */
export interface Address {
  /** In one spelling, and without the endpoint, since machines may reach the same store by different ones. */
  location: string;
  /** Empty, or with a slash at its end. */
  prefix: string;
  /** The bucket's URL, with no slash at its end. */
  bucketUrl: string;
  region: string;
}

function invalid(message: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', message);
}

/** As the signature wants it, which is stricter than `encodeURIComponent`. */
export function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function checkBucket(bucket: string): void {
  if (/[@:]/.test(bucket)) {
    throw invalid('An s3:// location takes no host, port or password. Give those in s3, or in the AWS_* variables.');
  }
  if (!/^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$/.test(bucket)) {
    throw invalid(`${quote(bucket)} is not a bucket's name: 3 to 63 lower-case letters, digits, dots and hyphens.`);
  }
  if (bucket.endsWith('--x-s3')) {
    throw invalid(`${bucket} is a directory bucket, which lists its keys in no order. Use a general purpose bucket.`);
  }
}

function prefixOf(steps: string[]): string {
  const prefix = steps.map((step) => `${step}/`).join('');
  // URLs drop dots and empty steps, and a listing's XML cannot hold control characters.
  if (steps.some((step) => /^\.{0,2}$|[\p{Cc}\p{Cs}\\]/u.test(step))) {
    throw invalid(`The prefix ${quote(prefix)} has an empty part, "." or "..", a backslash or a control character.`);
  }
  if (Buffer.byteLength(prefix) > MOST_PREFIX_BYTES) {
    throw new OnyxError('TOO_LARGE', `A prefix can have at most ${MOST_PREFIX_BYTES} bytes. Use a shorter one.`);
  }
  return prefix;
}

/** The message does not quote the endpoint, which may hold a password. */
function checkedEndpoint(endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw invalid('The S3 endpoint must be a URL like https://s3.example.com, with no user name, password or query.');
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function amazonUrl(bucket: string, region: string): string {
  const host = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  // Amazon's certificate does not cover a name with further dots.
  return /[._]/.test(bucket) ? `https://${host}/${bucket}` : `https://${bucket}.${host}`;
}

export function addressOf(location: string, options: S3Options, env: NodeJS.ProcessEnv = process.env): Address {
  const [bucket, ...steps] = location.slice('s3://'.length).replace(/\/+$/, '').split('/');
  checkBucket(bucket);
  const prefix = prefixOf(steps);
  const region = options.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1');
  if (typeof region !== 'string' || !/^[\w-]{1,64}$/.test(region)) {
    throw invalid(`The S3 region is ${quote(region)}. Give one like us-east-1.`);
  }
  const endpoint = options.endpoint ?? (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined);
  const bucketUrl = endpoint === undefined ? amazonUrl(bucket, region) : `${checkedEndpoint(endpoint)}/${bucket}`;
  return { location: ['s3:/', bucket, ...steps].join('/'), prefix, bucketUrl, region };
}
