import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Slugger from 'github-slugger';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { root } from './page.js';

const pages = [
  'README.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));

function textOf(token) {
  return token.tokens ? token.tokens.map(textOf).join('') : token.text;
}

/** A page's relative links, the source files that it names, and the anchors that GitHub gives its headings. */
function parse(markdown) {
  const [slugger, links, sources, anchors] = [new Slugger(), [], [], []];
  marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type === 'heading') anchors.push(slugger.slug(textOf(token)));
    if (['link', 'image'].includes(token.type) && !URL.canParse(token.href)) links.push(token.href);
    if (token.type === 'codespan' && /^(src|test|native)\/[\w./-]+$/.test(token.text)) sources.push(token.text);
  });
  return { links, sources, anchors };
}

const parsed = new Map(pages.map((page) => [page, parse(readFileSync(join(root, page), 'utf8'))]));

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split('#').map(decodeURIComponent);
  const target = path === '' ? page : join(dirname(page), path);
  return anchor === undefined ? existsSync(join(root, target)) : parsed.get(target)?.anchors.includes(anchor);
}

function deadLinks(page, links) {
  return links.filter((link) => !leadsSomewhere(page, link));
}

test.each(pages)('every link, anchor and source path in %s leads somewhere', (page) => {
  const { links, sources } = parsed.get(page);
  expect(deadLinks(page, links)).toEqual([]);
  expect(sources.filter((path) => !existsSync(join(root, path)))).toEqual([]);
});

test('a missing file or heading is noticed, also in a table, and code is passed over', () => {
  const { links, sources } = parse(
    '[good](../README.md) ![bad](none.png) `[code](none.md)` `src/none.ts`\n\n| a |\n|---|\n| [good](#glossary) [bad](guide.md#none) |',
  );
  expect(links).toHaveLength(4);
  expect(sources).toEqual(['src/none.ts']);
  expect(deadLinks('docs/glossary.md', links)).toEqual(['none.png', 'guide.md#none']);
});
