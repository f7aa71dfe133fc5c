import { OnyxError } from '../../errors.js';
import type { S3Credentials, S3Options } from './options.js';

const RENEW_BEFORE_MS = 5 * 60_000;
/** A source may go on handing out the same credentials until they are nearly over. */
const LEAST_MS_BETWEEN_RENEWALS = 10_000;

/** No other source is tried. The host answers at an instance's metadata address, and a program can ask there itself. */
function fromEnvironment(): S3Credentials {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = process.env;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN };
  throw new OnyxError(
    'INVALID_ARGUMENT',
    'There are no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give s3.credentials ' +
      '(--s3-credentials-command).',
  );
}

function checked(given: S3Credentials | undefined): S3Credentials {
  const { accessKeyId = '', secretAccessKey = '', sessionToken, expiration } = given ?? {};
  const fitsHeader = (value: unknown): boolean => typeof value === 'string' && /^[!-~]+$/.test(value);
  const hasSecret = typeof secretAccessKey === 'string' && secretAccessKey !== '';
  if (fitsHeader(accessKeyId) && hasSecret && (!sessionToken || fitsHeader(sessionToken))) {
    return { accessKeyId, secretAccessKey, sessionToken: sessionToken || undefined, expiration };
  }
  throw new OnyxError(
    'INVALID_ARGUMENT',
    'S3 credentials need an accessKeyId and a secretAccessKey. The id and any sessionToken have no spaces or line ends.',
  );
}

/** Keeps credentials until they expire or are refused. Requests that need new ones at once share one call for them. */
export class Credentials {
  readonly #source: () => S3Credentials | Promise<S3Credentials>;
  #held: S3Credentials | undefined;
  #asking: Promise<S3Credentials> | undefined;
  #askedAt = 0;

  constructor(source: S3Options['credentials'] = fromEnvironment) {
    this.#source = typeof source === 'function' ? source : () => source;
  }

  async current(): Promise<S3Credentials> {
    const held = this.#held;
    if (!held) return this.#ask();
    const leftMs = held.expiration ? new Date(held.expiration).getTime() - Date.now() : Number.POSITIVE_INFINITY;
    if (leftMs <= 0) return this.#ask();
    // These still work, so no request waits for the next ones, or fails with their source.
    const isDue = leftMs < RENEW_BEFORE_MS && Date.now() - this.#askedAt > LEAST_MS_BETWEEN_RENEWALS;
    if (isDue) this.#ask().catch(() => undefined);
    return held;
  }

  /** Replaces credentials that the store has refused, and says whether the new ones are any different. */
  async renew(refused: S3Credentials): Promise<boolean> {
    if (this.#held === refused) this.#held = undefined;
    const next = await this.current();
    return (['accessKeyId', 'secretAccessKey', 'sessionToken'] as const).some((part) => next[part] !== refused[part]);
  }

  #ask(): Promise<S3Credentials> {
    this.#asking ??= this.#fetch().finally(() => {
      this.#asking = undefined;
    });
    return this.#asking;
  }

  async #fetch(): Promise<S3Credentials> {
    this.#askedAt = Date.now();
    try {
      this.#held = checked(await this.#source());
      return this.#held;
    } catch (cause) {
      if (cause instanceof OnyxError && cause.code !== 'NOT_FOUND') throw cause;
      throw new OnyxError('IO', 'The function that gives the S3 credentials failed. Its error is the cause.', {
        cause,
      });
    }
  }
}
