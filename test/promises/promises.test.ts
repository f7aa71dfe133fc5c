import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { fileAnchor, open } from '../../src/index.js';
import { scratchDirectory } from '../support/fixtures.js';
import { KEY } from './contents.js';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Resolves to what the script printed. If the script fails, that is part of the error. */
async function node(script, ...args) {
  const { stdout } = await promisify(execFile)(process.execPath, [pathOf(script), ...args]).catch((error) => {
    throw new Error(error.stdout + error.message);
  });
  return stdout;
}

function copyOfVaults() {
  const directory = scratchDirectory();
  cpSync(pathOf('../fixtures/release-1.0.0'), directory, { recursive: true });
  return directory;
}

test.each(['library', 'formats', 'command-line', 'server'])('a program for 1.0.0 runs unchanged: %s', async (part) => {
  await expect(node(`program/${part}.js`, scratchDirectory())).resolves.toBe('');
});

test("a program for 1.0.0 fits today's declarations", async () => {
  await expect(node('../../node_modules/typescript/bin/tsc', '--project', pathOf('program'))).resolves.toBe('');
});

test('what 1.0.0 stored opens whole, takes writes, compacts and opens again', async () => {
  expect(await node('read-vaults.js', copyOfVaults())).toMatch(
    /closed database opens whole.*abandoned database opens/s,
  );
});

test('the check notices one record that differs', async () => {
  const directory = copyOfVaults();
  const anchor = fileAnchor(join(directory, 'closed.anchor'));
  const database = await open(join(directory, 'closed'), { key: KEY, anchor });
  await (await database.collection('small cosine')).update([{ id: 'note-12', text: 'not as written' }]);
  await database.close();
  await expect(node('read-vaults.js', directory)).rejects.toThrow(/"small cosine" in the closed.*not as written/s);
});
