/** Takes the examples out of a page of the manual, so that what is tested is what the reader sees. */
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const run = promisify(execFile);

/** Every fenced block, with the heading above it. A `text` block is the output of the one before it. */
export function examplesIn(page: string) {
  const examples: { heading: string; language: string; code: string; output?: string }[] = [];
  let heading = '';
  const parts = readFileSync(join(root, page), 'utf8').matchAll(/^#+ ([^\n]+)|^```(\w*)\n(.*?)^```/gms);
  for (const [, title, language, code] of parts) {
    if (title) heading = title;
    else if (language === 'text') examples[examples.length - 1].output = code;
    else examples.push({ heading, language, code });
  }
  return examples;
}

/** A program shows what it prints in a comment after each `console.log`. */
export function outputShownIn(program: string) {
  return [...program.matchAll(/console\.log.*; \/\/ (.*\n)/g)].map(([, line]) => line).join('');
}

/** Makes a directory a project that depends on Onyx, and returns a function that runs the program there. */
export function installProgram(cwd: string, program: string) {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules', 'onyx-ann'));
  writeFileSync(join(cwd, 'program.mjs'), program);
  return async () => (await run(process.execPath, ['program.mjs'], { cwd })).stdout;
}
