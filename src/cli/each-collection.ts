import { shuffled } from '../shuffled.js';
import { interrupted } from './interrupt.js';

/**
 * Visits collections in a random order, and then shows what came of each in the order given. After a failure or an
 * interrupt it still shows those that were done.
 */
export async function visitEach<Result>(
  names: string[],
  visit: (name: string) => Promise<Result>,
  show: (result: Result, name: string) => Promise<unknown> | unknown,
): Promise<void> {
  const results = new Map<string, Result>();
  try {
    for (const name of shuffled(names)) {
      interrupted.throwIfAborted();
      results.set(name, await visit(name));
    }
  } finally {
    for (const name of names) if (results.has(name)) await show(results.get(name) as Result, name);
  }
}
