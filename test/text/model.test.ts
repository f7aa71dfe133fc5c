import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { loadModel, modelOf, rememberModel, textSettings } from '../../src/cli/text/model.js';
import { embedder } from '../../src/integrations/embed.js';
import { expectRefusal, openForTest, scratchDirectory } from '../support/fixtures.js';

vi.mock('@huggingface/transformers', () => import('./stand-in/transformers.mjs'));

test('the embedder keeps the order of its texts, and names what is wrong with a call', async () => {
  const embed = await embedder('hub/small');
  const [car, tea, automobile] = await embed(['car', 'tea', 'automobile']);
  expect(car).toBeInstanceOf(Float32Array);
  expect(automobile).toEqual(car);
  expect(tea).not.toEqual(car);
  expect(await embed([])).toEqual([]);
  await expectRefusal(embed('car'), 'INVALID_ARGUMENT', /list of strings/);
  await expectRefusal(embedder(''), 'INVALID_ARGUMENT', /Name the model/);
  await expectRefusal(embedder('./no-such-model'), 'NOT_FOUND', /no folder/);
});

test('a model may move to a folder, but another model is refused', async () => {
  const notes = await (await openForTest()).createCollection('notes', textSettings({}, await loadModel('hub/small')));
  await expectRefusal(modelOf(notes, 'hub/large'), 'INVALID_ARGUMENT', /hub\/small, and hub\/large is another/);
  const folder = join(scratchDirectory(), 'small');
  mkdirSync(folder);
  await rememberModel(notes, await modelOf(notes, folder));
  expect(await modelOf(notes, undefined)).toMatchObject({ name: folder });
});

test("a collection of the caller's own vectors takes only the model that made them", async () => {
  const database = await openForTest();
  const notes = await database.createCollection('notes', { dimensions: 64, properties: { embedding: 'my own note' } });
  const [vector] = await (await embedder('hub/small'))(['The car is red.']);
  await notes.upsert([{ id: 'a', vector, text: 'The car is red.' }]);
  expect(await modelOf(notes, undefined)).toBeUndefined();
  await expectRefusal(modelOf(notes, 'hub/large'), 'INVALID_ARGUMENT', /are not from hub\/large/);
  expect(await modelOf(notes, 'hub/small')).toMatchObject({ dimensions: 64 });
  const short = await database.createCollection('short', { dimensions: 3 });
  await expectRefusal(modelOf(short, 'hub/small'), 'INVALID_ARGUMENT', /64 dimensions, but "short" has 3/);
});
