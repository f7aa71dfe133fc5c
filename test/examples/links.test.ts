import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from './page.js';

test('every link and source path in the manual leads somewhere', () => {
  const pages = [
    'README.md',
    'CONTRIBUTING.md',
    'SECURITY.md',
    ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`),
  ];
  const targets = pages
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) => {
      const text = readFileSync(join(root, page), 'utf8');
      const links = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, link]) => join(dirname(page), link));
      return [...links, ...[...text.matchAll(/`((?:src|test|native)\/[\w./-]+)`/g)].map(([, path]) => path)];
    });
  expect(targets.length).toBeGreaterThan(30);
  expect(targets.filter((target) => !existsSync(join(root, target)))).toEqual([]);
});
