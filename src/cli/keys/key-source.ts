import { spawnSync } from 'node:child_process';
import { closeSync, createReadStream, fsyncSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { OnyxError } from '../../index.js';
import { reasonOf } from '../failure.js';

const keyBytes = 32;
/** Far more than any spelling of a key, so that a wrong file is not read whole. */
const mostBytes = 4096;
const keyForms = 'A key is 32 bytes: raw, in hexadecimal or in base64.';

/** Where a master key comes from. It is never an argument, which other users of the machine could read. */
export type KeySource = { file: string } | { command: string };

export async function readKey(source: KeySource): Promise<Uint8Array> {
  if ('file' in source) {
    const remedy = 'Make one with "onyx keygen FILE".';
    return decodeKey(await readKeyFile(source.file), `${source.file} does not hold a key. ${keyForms} ${remedy}`);
  }
  return decodeKey(runKeyCommand(source.command), `The key command did not print a key. ${keyForms}`);
}

/** Makes a key file and its name survive a power cut. Data under a key that did not would be lost. */
export function syncKeyFile(path: string): void {
  // Windows syncs neither a directory nor a file that is open for reading.
  if (process.platform === 'win32') return;
  for (const name of [path, dirname(path)]) {
    const descriptor = openSync(name, 'r');
    try {
      fsyncSync(descriptor);
    } catch (error) {
      // Pipes and read-only mounts of secrets have nothing to sync.
      if (!['EINVAL', 'EROFS'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    } finally {
      closeSync(descriptor);
    }
  }
}

async function decodeKey(bytes: Buffer, complaint: string): Promise<Uint8Array> {
  if (bytes.length === keyBytes) return bytes;
  // Windows' editors and shells may put a byte-order mark first, and save as UTF-16.
  const { decoderFor } = await import('../../formats/text/decode.js');
  const text = decoderFor(bytes, 'latin1', false).decode(bytes).trim();
  if (/^[0-9a-f]{64}$/i.test(text)) return Buffer.from(text, 'hex');
  if (/^[\w+/-]{43}=?$/.test(text)) return Buffer.from(text, 'base64');
  throw new OnyxError('INVALID_ARGUMENT', complaint);
}

async function readKeyFile(path: string): Promise<Buffer> {
  try {
    return Buffer.concat(await createReadStream(path, { end: mostBytes }).toArray());
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    const remedy = missing
      ? 'Check the path, or for a new key run "onyx keygen FILE".'
      : 'Check the path and its mode.';
    const message = `Cannot read the key file ${path}: ${reasonOf(cause)}. ${remedy}`;
    throw new OnyxError(missing ? 'NOT_FOUND' : 'IO', message, { cause });
  }
}

/** Messages quote neither the command nor its output, since either may hold a secret. */
function runKeyCommand(command: string): Buffer {
  // Standard input may be the records to import, so the command gets it only when it is a terminal to prompt on.
  const input = process.stdin.isTTY ? 'inherit' : 'ignore';
  const { status, signal, error, stdout } = spawnSync(command, {
    shell: true,
    stdio: [input, 'pipe', 'inherit'],
    maxBuffer: mostBytes,
  });
  if (status === 0 || (error as NodeJS.ErrnoException | undefined)?.code === 'ENOBUFS') return stdout;
  const ending = status === null ? (signal ?? 'no shell to run it') : `exit code ${status}`;
  throw new OnyxError('IO', `The key command failed (${ending}). Run it by itself to see why.`);
}
