/** The keys that sign requests to an S3 store. */
export interface S3Credentials {
  /** Names the key. */
  accessKeyId: string;
  /** Signs requests, and is never sent. */
  secretAccessKey: string;
  /** Comes with temporary credentials. */
  sessionToken?: string;
  /** When they end. New ones are asked for a few minutes before. */
  expiration?: Date;
}

/** How to reach a location of the form `s3://bucket/prefix`. */
export interface S3Options {
  /** The store's URL, with no bucket. Default: `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or Amazon's for the region. */
  endpoint?: string;
  /** Default: `AWS_REGION`, `AWS_DEFAULT_REGION`, or `us-east-1`. */
  region?: string;
  /**
   * A function is called again when its credentials expire or are refused. Default: `AWS_ACCESS_KEY_ID`,
   * `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`.
   */
  credentials?: S3Credentials | (() => S3Credentials | Promise<S3Credentials>);
  /** How long a request that fails is tried again. Default 20. */
  retrySeconds?: number;
  /** How long replaced files stay, for replicas that still read them. Default 600, and at least 10. */
  keepSeconds?: number;
}

export const DEFAULT_RETRY_SECONDS = 20;
export const DEFAULT_KEEP_SECONDS = 600;
/** Fencing relies on it: see `writer-lock.ts`. */
export const LEAST_KEEP_SECONDS = 10;
