import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';

/** The JSON in a file, which `make` fills the first time. The file appears only once it is whole. */
export async function kept<Value>(path: string, make: () => Promise<Value> | Value): Promise<Value> {
  if (!existsSync(path)) {
    writeFileSync(`${path}.part`, JSON.stringify(await make()));
    renameSync(`${path}.part`, path);
  }
  return JSON.parse(readFileSync(path, 'utf8'));
}
