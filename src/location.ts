/** Whether the place of a database or a backup is a bucket, and not a directory. */
export function isBucket(location: string): boolean {
  return /^s3:\/\//i.test(location);
}
