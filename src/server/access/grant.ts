/**
 * What a caller may do. A key grants one level on everything; a token may instead grant a level on each of some names.
 */

import { Refusal } from '../refusal.js';

/** Each level includes those before it: reading, writing points, changing payload indexes, and all else. */
const levels = ['read', 'write', 'index', 'manage'] as const;
export type Level = (typeof levels)[number];

export class Grant {
  static readonly full = new Grant('manage');
  static readonly readOnly = new Grant('read');
  static readonly nothing = new Grant(new Map());

  readonly #granted: Level | ReadonlyMap<string, Level>;

  constructor(granted: Level | ReadonlyMap<string, Level>) {
    this.#granted = granted;
  }

  /** As in Qdrant, the name is the one that the request gives, which may be an alias. Without one, it is about everything. */
  allows(level: Level, name?: string): boolean {
    const granted = this.#granted;
    const held = typeof granted === 'string' ? granted : name === undefined ? undefined : granted.get(name);
    return held !== undefined && levels.indexOf(held) >= levels.indexOf(level);
  }

  need(level: Level, name?: string): void {
    if (this.allows(level, name)) return;
    if (this.#granted === 'read') throw new Refusal('read_only', 'Forbidden: this API key or token is read-only.');
    const what =
      name === undefined || level === 'manage'
        ? 'Global access is required'
        : `Access to collection ${name} is required`;
    throw new Refusal('forbidden', `Forbidden: ${what}, at the level \`${level}\`.`);
  }
}
