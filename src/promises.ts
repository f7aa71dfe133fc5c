// Ways to wait for work when some of its failures do not matter, or not yet.
import { hasCode, OnyxError } from './errors.js';

/** Waits for tidying whose failure loses nothing, and must not hide an earlier error. A bug in it is still thrown. */
export async function bestEffort(work: Promise<unknown> | undefined): Promise<void> {
  await work?.catch((error) => {
    if (!(error instanceof OnyxError)) throw error;
  });
}

/** Lets a request run behind the caller's work. Its failure is reported when it is next awaited, if ever. */
export function inBackground<Result>(request: Promise<Result>): Promise<Result> {
  request.catch(() => undefined);
  return request;
}

/** The result of `work`, or undefined if the path that it needs does not exist. */
export async function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

/** Like `Promise.all`, but a failure is thrown only once all have ended, so that none goes on behind the caller's back. */
export async function allEnded(work: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}
