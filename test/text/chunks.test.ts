import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunksOf } from '../../dist/formats/prose/chunks.js';

// These run on dist/, where the splitter is the bundled one that users get.

test('chunks are short enough, well formed, and lose no word', async () => {
  const piece = fc.constantFrom('word', 'x'.repeat(70), '😀'.repeat(45), ' ', '\n', '\n\n', '. ', '。', '\n## ');
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 60, size: 'max' }),
    fc.boolean(),
    async (pieces, isMarkdown) => {
      const text = pieces.join('');
      const chunks = await chunksOf(text, 50, isMarkdown);
      for (const chunk of chunks) {
        expect(chunk.isWellFormed()).toBe(true);
        expect(chunk.length).toBeLessThanOrEqual(isMarkdown ? 101 : 50);
      }
      // Chunks may overlap, so the text must be a subsequence of them.
      const wanted = text.replace(/\s/g, '');
      let found = 0;
      for (const unit of chunks.join('').split('')) if (unit === wanted[found]) found++;
      expect(found).toBe(wanted.length);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('Markdown breaks at headings, and a long paragraph at sentences, with its heading', async () => {
  const sentences = ['The first sentence is this one. ', 'The second is not much longer. ', 'A third ends it.'];
  const text = `# Trips\n\nRome in May.\n\n## Food\n\n${sentences.join('')}\n`;
  expect(await chunksOf(text, 50, true)).toEqual([
    '# Trips\n\nRome in May.',
    '## Food\n\nThe first sentence is this one.',
    'The second is not much longer. A third ends it.',
  ]);
});
