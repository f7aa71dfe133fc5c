// Checks the two promises against the last release itself: builds it from history, has it write vaults, and opens them
// with today's code. It also runs the program in program/ on the release, which proves that the program asks only for
// what the release gave; `npm test` runs the same program on today's code. And it checks that today's API only adds to
// the release's, and that the release refuses today's vaults.
//
// ONYX_RELEASE_DIR names a directory in which to keep the built release between runs.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const RELEASE = 'a02c44c';
const root = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'onyx-promises-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function run(cwd, program, ...args) {
  const { status } = spawnSync(program === 'node' ? process.execPath : program, args, { cwd, stdio: 'inherit' });
  if (status === 0) return;
  console.error(`This failed in ${cwd}: ${program} ${args.join(' ')}`);
  process.exit(1);
}

/** The release gets the dependencies of its own lock file, whatever today's are. */
function buildRelease(directory) {
  mkdirSync(directory, { recursive: true });
  execFileSync('git', ['archive', '--output', join(scratch, 'release.tar'), RELEASE], { cwd: root });
  run(directory, 'tar', '-xf', join(scratch, 'release.tar'));
  run(directory, 'npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error');
  run(directory, 'node', 'scripts/set-up.js');
}

const vaults = join(scratch, 'vaults');
if (spawnSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`], { cwd: root }).status === 0) {
  const release = resolve(process.env.ONYX_RELEASE_DIR ?? join(scratch, 'release'));
  if (!existsSync(join(release, 'dist'))) buildRelease(release);
  // A package may import itself by name, so these files use whichever version they are put in.
  cpSync(join(root, 'test/promises'), join(release, 'test/promises'), { recursive: true });
  run(release, 'node', 'node_modules/typescript/bin/tsc', '--project', 'test/promises/program');
  for (const part of ['library', 'formats', 'command-line', 'server']) {
    run(release, 'node', `test/promises/program/${part}.js`, mkdtempSync(join(scratch, part)));
  }
  console.log(`The program runs on ${RELEASE}.`);
  run(release, 'node', 'test/promises/write-vaults.js', vaults, 'whole');
  for (const check of ['api-additions', 'refusal']) {
    run(root, 'node', `test/promises/${check}.js`, release, mkdtempSync(join(scratch, check)));
  }
} else {
  console.log(
    `This checkout's history lacks ${RELEASE}, so the vaults in test/fixtures/release-1.0.0 stand in for it. ` +
      'The checks of the API and of what the release refuses are skipped.',
  );
  cpSync(join(root, 'test/fixtures/release-1.0.0'), vaults, { recursive: true });
}
run(root, 'node', 'test/promises/read-vaults.js', vaults);
