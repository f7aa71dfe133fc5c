import { expect, vi } from 'vitest';
import { Serving } from '../../src/database/serving/serving.js';
import * as languages from '../../src/search/text/languages.js';
import * as size from '../../src/search/text/size.js';
import { TermIndexes } from '../../src/search/text/term-indexes.js';
import { skippingPadding, stoppingEarly, wrap } from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, range, vectorOf } from './worlds.js';

const modes = ['words', 'packedWords'];
prepareWorlds(modes);

function unpaddedPostings() {
  wrap(size, 'postingsRung', (_, bytes) => bytes);
}

function loadingTheStemmerAtTheFirstText() {
  wrap(TermIndexes.prototype, 'prepareLanguage', async () => undefined);
}

/** The words found enough, so why pay for the vector? */
function skippingTheVectorIfWordsSuffice() {
  wrap(Serving.prototype, 'rank', async function (rank, request, allowed) {
    const found = (await this.resident.terms.rankText('common', allowed, request.k)).slots.length;
    return found > 0 ? { slots: new Uint32Array(0), distances: new Float64Array(0) } : rank(request, allowed);
  });
}

const sparseOf = (indices) => ({ words: { indices, values: indices.map(() => 1) } });
/** In world 0 these records share a word and an index. In world 1 they have others, and more of them. */
const rewrite = (notes, world) =>
  notes.update(
    heldIds(12).map((id) => ({
      id,
      text: ['common', `own${id} other${id}`][world],
      sparse: sparseOf([[7], range(5, 100 * id)][world]),
    })),
  );

testPairs([
  {
    name: 'first writes after a seal that hit and that miss, with the reading of the stemmer',
    modes: modes.slice(0, 1),
    leak: loadingTheStemmerAtTheFirstText,
    async run({ notes, world, events }) {
      const loadLanguage = vi.spyOn(languages, 'loadLanguage').mockClear();
      expect(await notes.update([heldIds, newIds][world](1).map((id) => ({ id, text: 'new' })))).toBe(1 - world);
      events.push({ op: 'read', file: 'stemmer', offset: 0, length: loadLanguage.mock.calls.length });
    },
  },
  {
    name: 'words that many records have, and words that none has',
    modes,
    leak: stoppingEarly,
    async run({ notes, world }) {
      await rewrite(notes, world);
      const text = ['common', 'a much longer query, none of whose words is there'][world];
      expect(await notes.query({ text, withVector: true })).toHaveLength([10, 0][world]);
    },
  },
  {
    name: 'a sparse vector that fills k, and one that does not',
    modes: modes.slice(0, 1),
    leak: skippingPadding,
    async run({ notes, world }) {
      await rewrite(notes, world);
      expect(await notes.query({ sparse: sparseOf([7, 100]) })).toHaveLength([10, 1][world]);
    },
  },
  {
    name: 'hybrid queries whose words match and do not, with thresholds that keep all and none',
    modes,
    leak: skippingTheVectorIfWordsSuffice,
    leakModes: modes.slice(0, 1),
    async run({ notes, world }) {
      await rewrite(notes, world);
      const rankings = [{ vector: vectorOf(world), minScore: [-1, 2][world] }];
      expect(await notes.query({ text: 'common', sparse: sparseOf([7]), rankings })).toHaveLength([10, 0][world]);
    },
  },
  {
    name: 'the seals of postings that differ in size, written and taken up again',
    modes,
    leak: unpaddedPostings,
    async run({ database, notes, reopen, world }) {
      await rewrite(notes, world);
      await database.close();
      const again = await reopen();
      expect(await again.notes.query({ text: 'common', k: 3 })).toHaveLength([3, 0][world]);
      await again.database.close();
    },
  },
]);
