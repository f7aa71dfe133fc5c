import { type Database, OnyxError } from '../../index.js';

/** It costs the same however many collections there are, which listing them does not. */
export async function hasCollection(database: Database, name: string): Promise<boolean> {
  try {
    await database.collection(name);
    return true;
  } catch (error) {
    // A name that is empty or too long belongs to no collection either.
    if (error instanceof OnyxError && ['NOT_FOUND', 'INVALID_ARGUMENT', 'TOO_LARGE'].includes(error.code)) return false;
    throw error;
  }
}
