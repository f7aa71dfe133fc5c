import { type Collection, type Database, type OpenOptions, open } from '../index.js';
import { deferringSignals } from './interrupt.js';
import { type OpenFlags, resolveOpenOptions } from './options/open.js';
import { say } from './output/output.js';

/** Opens a database, does the work, and closes it cleanly whatever happens, Ctrl-C included. */
export function withOpened<Result>(
  directory: string,
  options: OpenOptions,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const session = async (): Promise<Result> => {
    const database = await open(directory, options);
    let result: Result;
    try {
      result = await work(database);
    } catch (error) {
      // The first failure is the cause; one in closing would only hide it.
      await database.close().catch(() => {});
      throw error;
    }
    await database.close();
    return result;
  };
  return deferringSignals(session, () =>
    say('Finishing this step to close cleanly. Press Ctrl-C again to stop at once, which is safe too.'),
  );
}

export async function withDatabase<Result>(
  directory: string,
  flags: OpenFlags,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  return withOpened(directory, await resolveOpenOptions(directory, flags), work);
}

export function withCollection<Result>(
  directory: string,
  name: string,
  flags: OpenFlags,
  work: (collection: Collection) => Promise<Result>,
): Promise<Result> {
  return withDatabase(directory, flags, async (database) => work(await database.collection(name)));
}
