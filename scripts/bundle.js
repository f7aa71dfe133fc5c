// Replaces each file of dist/bundled, which only names exports of other packages, with the code behind those exports, and
// puts the licences beside it. As dependencies those packages would more than double the install, and Onyx runs little of them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './addon.js';

const from = join(root, 'src', 'bundled');
const to = join(root, 'dist', 'bundled');

/** LangChain's splitters inherit its chains and its tracing client, and import a tokenizer. Splitting uses none of it. */
const leftOut = {
  '@langchain/core/documents': 'export class BaseDocumentTransformer {} export class Document {}',
  '@langchain/core/utils/tiktoken': 'export const getEncoding = undefined;',
};
const leaveOut = {
  name: 'leave-out',
  resolveId: (id) => (Object.hasOwn(leftOut, id) ? `\0${id}` : undefined),
  load: (id) => leftOut[id.slice(1)],
};

/**
 * The packages that a module is from. The MCP SDK's files have others built in, whose paths stand in comments.
 * Their licences are read from node_modules too, which is the only reason that content-type is installed.
 */
function packagesOf(path) {
  const paths = [path, ...(readFileSync(path, 'utf8').match(/^\/\/#region .*/gm) ?? [])];
  return paths.flatMap((text) => /.*node_modules[/\\]((?:@[^/\\]+[/\\])?[^/\\]+)/.exec(text)?.[1] ?? []);
}

function licenceOf(name) {
  const folder = join(root, 'node_modules', name);
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `===== ${name} =====\n\n${readFileSync(join(folder, file), 'utf8')}`;
}

/** It runs after the compiler, whose output it overwrites. */
export async function bundle() {
  // Imported late, since the set-up that loads this file may only just have installed it.
  const { build } = await import('rolldown');
  const packages = new Set();
  for (const name of readdirSync(from)) {
    const { output } = await build({
      input: join(from, name),
      platform: 'node',
      plugins: [leaveOut],
      output: { file: join(to, name.replace(/\.ts$/, '.js')), minify: true, codeSplitting: false },
    });
    const paths = output[0].moduleIds.filter((id) => !id.startsWith('\0'));
    for (const found of paths.flatMap(packagesOf)) packages.add(found);
  }
  writeFileSync(join(to, 'LICENSES.txt'), [...packages].sort().map(licenceOf).join('\n'));
}
