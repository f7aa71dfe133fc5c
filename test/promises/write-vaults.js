// Usage: node write-vaults.js DIRECTORY whole|committed. It is run from inside a release, which `onyx-ann` then names.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileAnchor, open } from 'onyx-ann';
import { changesOf, databases, FILTERS, importedRecords, KEY } from './contents.js';

async function firstPage(collection, filter) {
  const { records, next } = await collection.list({ filter, limit: 5 });
  return { filter, ids: records.map(({ id }) => id), next };
}

/** Returns what only the release can say: the settings as it completed them, and its cursors. */
async function fill(database, wanted, events) {
  const collection = await database.createCollection(wanted.name, wanted.settings);
  if (wanted.rows > 0) await collection.import(importedRecords(wanted));
  events.length = 0;
  for (const [call, argument] of changesOf(wanted)) await collection[call](argument);
  assert(!events.some(({ op, file }) => op === 'write' && file.includes('.snapshot')), 'The log was folded.');
  const { mode, settings } = await collection.info();
  assert.equal(mode, wanted.mode, wanted.name);
  return { settings, pages: [await firstPage(collection), await firstPage(collection, FILTERS[0][0])] };
}

const [directory, size] = process.argv.slice(2);
const reported = { size };
mkdirSync(directory, { recursive: true });
for (const [name, collections] of Object.entries(databases(size))) {
  const events = [];
  const anchor = fileAnchor(join(directory, `${name}.anchor`));
  const database = await open(join(directory, name), { key: KEY, anchor, onIo: (event) => events.push(event) });
  reported[name] = {};
  for (const wanted of collections) reported[name][wanted.name] = await fill(database, wanted, events);
  if (name === 'closed') await database.close();
}
writeFileSync(join(directory, 'reported.json'), `${JSON.stringify(reported)}\n`);
process.exit(0);
