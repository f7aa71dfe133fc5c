// Installs the servers once, into a folder outside the project. ONYX_SERVERS_DIR names another.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const PACKAGES = ['seaweedfs=4.18', 'minio-server=2025.01.20.*', 'etcd'];
const CACHE = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const PREFIX = resolve(process.env.ONYX_SERVERS_DIR || join(CACHE, 'onyx-test-servers'), 'servers');
/** Written last, so that an install that was interrupted is made again. */
const DONE = join(PREFIX, 'installed-for-onyx');

export const programPath = (name: string): string => join(PREFIX, 'bin', name);

export default function install(): void {
  if (existsSync(DONE)) return;
  if (existsSync(join(PREFIX, 'conda-meta'))) rmSync(PREFIX, { recursive: true });
  const command = ['create', '--yes', '--quiet', '--prefix', PREFIX, '--override-channels', '--channel', 'conda-forge'];
  const { status, error } = spawnSync('micromamba', [...command, ...PACKAGES], { stdio: 'inherit' });
  if (error)
    throw new Error(`The cluster tests install their servers with micromamba. Put it on the PATH. (${error.message})`);
  if (status !== 0) throw new Error(`micromamba could not install ${PACKAGES.join(', ')} into ${PREFIX}.`);
  writeFileSync(DONE, '');
}
