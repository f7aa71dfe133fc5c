// Usage: node refusal.js RELEASE SCRATCH. Release 1.0 must refuse what today's code has written, and change no byte of it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as today from 'onyx-ann';
import { KEY, recordOf } from './contents.js';

const [release, scratch] = process.argv.slice(2);
const released = await import(pathToFileURL(join(release, 'dist/index.js')));
const fixture = (name) => new URL(`../fixtures/${name}`, import.meta.url);

/** A folder with a vault in `data`, and the key and the anchor where the command looks for them. */
async function placeWith(name, { from, anchor }, write) {
  const place = join(scratch, name);
  mkdirSync(place);
  if (from) cpSync(fixture(from), join(place, 'data'), { recursive: true });
  if (anchor) cpSync(fixture(anchor), join(place, 'onyx.key.anchor'));
  writeFileSync(join(place, 'onyx.key'), write ? KEY : readFileSync(fixture('format-2/test.key')), { mode: 0o600 });
  writeFileSync(join(place, 'more.jsonl'), `${JSON.stringify({ id: 'a', vector: Array(8).fill(1) })}\n`);
  if (!write) return place;
  const database = await openIn(place, today);
  await write(database);
  await database.close();
  return place;
}

function openIn(place, { open, fileAnchor }, options) {
  const [key, anchor] = [readFileSync(join(place, 'onyx.key')), fileAnchor(join(place, 'onyx.key.anchor'))];
  return open(join(place, 'data'), { key, anchor, ...options });
}

/** Every name, with its bytes and when they last changed. */
function imageOf(place) {
  return readdirSync(place, { recursive: true })
    .sort()
    .map((name) => {
      const status = statSync(join(place, name));
      return [name, status.mtimeMs, status.isFile() && readFileSync(join(place, name))];
    });
}

async function expectRefused(place, commands) {
  const before = imageOf(place);
  for (const options of [{}, { create: false }, { anchor: undefined }, { acceptRollback: true, trustCache: true }]) {
    await assert.rejects(openIn(place, released, options), { code: 'UNSUPPORTED_VERSION' }, place);
  }
  for (const line of commands) {
    const words = [join(release, 'dist/cli/main.js'), ...line.split(' '), '--key-file', 'onyx.key'];
    const { status, stderr } = spawnSync(process.execPath, words, { cwd: place, encoding: 'utf8', timeout: 60_000 });
    assert.match(stderr, /has format 2.*UNSUPPORTED_VERSION/s, `onyx ${line}, in ${place}\n${stderr}`);
    assert.equal(status, 1);
  }
  assert.deepEqual(imageOf(place), before, `The release changed ${place}.`);
}

const upsertInto = (collection) => collection.upsert([recordOf(1, 8, 9)]);
const ofRelease = { from: 'release-1.0.0/closed', anchor: 'release-1.0.0/closed.anchor' };

const fresh = await placeWith('new', {}, async (database) =>
  upsertInto(await database.createCollection('notes', { dimensions: 8 })),
);
await expectRefused(fresh, ['import data notes more.jsonl', 'serve data --port 0']);

const upgraded = await placeWith('upgraded', ofRelease, async (database) =>
  upsertInto(await database.collection('small cosine')),
);
await expectRefused(upgraded, ['verify data', 'drop data empty --yes']);

// It has no lock file, a torn write and the files of an unfinished checkpoint, all of which an open would put right.
const committed = await placeWith('committed', { from: 'format-2/directory', anchor: 'format-2/directory.anchor' });
await expectRefused(committed, ['collections data']);

// Reading leaves a vault in format 1. That the release opens this one also shows that the others are refused for their format.
const read = await placeWith('read', ofRelease, async (database) =>
  (await database.collection('small cosine')).count(),
);
await (await openIn(read, released, { anchor: undefined })).close();
console.log('The release refuses vaults of format 2, and changes nothing in them.');
