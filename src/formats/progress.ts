import { observerOf } from '../database/api/arguments.js';

/**
 * Wraps a caller's `onProgress`. What it throws ends the call, which rejects with that. Nobody waits for a promise that it
 * returns, so a rejection becomes a warning; left alone, it would end the process.
 */
export function reporterOf<Figures extends unknown[]>(
  onProgress: ((...figures: Figures) => void) | undefined,
): (...figures: Figures) => void {
  const watch = observerOf((returned: unknown) => returned, 'onProgress');
  return (...figures) => watch?.(onProgress?.(...figures));
}
