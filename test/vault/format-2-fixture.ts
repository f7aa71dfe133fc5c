// The vaults in test/fixtures/format-2, and what they must hold.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/format-2/${name}`, import.meta.url));
export const FIXTURE_KEY = readFileSync(fixture('test.key'));

export const jsonOf = (name) => JSON.parse(readFileSync(fixture(`${name}.json`), 'utf8'));

/** In the order of their ids, with vectors as plain lists of floats. */
export function inOrder(records) {
  const plain = records.map((record) => ({ ...record, vector: Array.from(record.vector, Math.fround) }));
  return plain.sort((left, right) => (left.id < right.id ? -1 : 1));
}

/** A vault's collections, each as `{ name, settings, nextId, records }`, in the order of their names. */
export function expectedIn(vault) {
  const all = Object.entries(jsonOf(vault)).map(([name, held]) => ({ name, ...held, records: inOrder(held.records) }));
  return all.sort((left, right) => (left.name < right.name ? -1 : 1));
}

/** By their names below the prefix. */
export function bucketObjects() {
  const root = fixture('bucket');
  const names = readdirSync(root, { recursive: true }).filter((name) => statSync(join(root, name)).isFile());
  return new Map(names.map((name) => [name.replaceAll(sep, '/'), readFileSync(join(root, name))]));
}
