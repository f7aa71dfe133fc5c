// Makes the embedded and the generated sets, by the Python programs in text/, which get an environment of their own.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { standardFiles } from './data-set.js';
import { makeSet } from './make-sets.js';

/** The real set whose statistics the generated one has. */
export const REAL_WIDE = 'passages-mpnet';
export const GENERATED_WIDE = 'wide';
/** Like sift, with twenty times the vectors. */
export const GENERATED_LARGE = 'large';

const EMBEDDED: Record<string, string[]> = {
  passages: ['--model', 'all-MiniLM-L6-v2', '--count', '100000'],
  [REAL_WIDE]: ['--model', 'all-mpnet-base-v2', '--count', '20000'],
};

/** With these, generated rows need a somewhat longer scan than as many real ones. */
const BLENDS = { wide: ['--blend', '0.4'], large: ['--blend', '0.1'] };

export const TEXT_SETS = [...Object.keys(EMBEDDED), GENERATED_WIDE];

const programs = fileURLToPath(new URL('text', import.meta.url));

function runProgram(program: string, directory: string, parameters: string[]): void {
  const environment = join(directory, 'python');
  const python = join(environment, 'bin', 'python');
  const shown = { stdio: 'inherit' } as const;
  if (!existsSync(python)) execFileSync('python3', ['-m', 'venv', environment], shown);
  execFileSync(python, ['-m', 'pip', 'install', '--quiet', '--requirement', join(programs, 'requirements.txt')], shown);
  execFileSync(python, [join(programs, program), directory, ...parameters], shown);
}

/** Writes one of `TEXT_SETS` into a directory, unless it is there. `scifact` names a folder with that corpus. */
export function makeTextSet(directory: string, name: string, scifact: string | undefined): void {
  if (existsSync(standardFiles(directory, name).queries)) return;
  if (name === GENERATED_WIDE) makeTextSet(directory, REAL_WIDE, scifact);
  console.error(`Making ${name}...`);
  if (name === GENERATED_WIDE)
    runProgram('make_generated.py', directory, [name, '--like', REAL_WIDE, '--count', '1000000', ...BLENDS.wide]);
  else runProgram('make_passages.py', directory, [name, ...EMBEDDED[name], ...(scifact ? ['--scifact', scifact] : [])]);
}

export async function makeLargeSet(directory: string): Promise<void> {
  if (existsSync(standardFiles(directory, GENERATED_LARGE).queries)) return;
  await makeSet(directory, 'sift', Number.MAX_SAFE_INTEGER);
  console.error(`Making ${GENERATED_LARGE}...`);
  runProgram('make_generated.py', directory, [
    GENERATED_LARGE,
    '--like',
    'sift',
    '--count',
    '20000000',
    ...BLENDS.large,
  ]);
}
