import { resolve } from 'node:path';

/** Whether the place of a database or a backup is a bucket, and not a directory. */
export function isBucket(location: string): boolean {
  return /^s3:\/\//i.test(location);
}

/** A location that means the same from any working directory. */
export function absoluteLocation(location: string): string {
  return isBucket(location) ? location : resolve(location);
}
