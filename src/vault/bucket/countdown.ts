// Locks and manifests are numbered, and only the newest counts. Their names count down, so that it comes first in a
// listing, and a listing of one key finds it.
import { digits, type Listed, type Objects } from './objects.js';

const WIDTH = 12;
const FIRST = '9'.repeat(WIDTH);

function isNumbered({ name }: Listed): boolean {
  return name.length === WIDTH && /^\d+$/.test(name);
}

export function nameAfter(newest: string | undefined): string {
  return newest === undefined ? FIRST : digits(Number(newest) - 1, WIDTH);
}

/** From the newest. */
export async function numberedIn(objects: Objects, folder: string): Promise<Listed[]> {
  return (await objects.list(folder)).filter(isNumbered);
}

export async function newestIn(objects: Objects, folder: string): Promise<Listed | undefined> {
  const [first] = await objects.list(folder, { firstOnly: true });
  return !first || isNumbered(first) ? first : (await numberedIn(objects, folder))[0];
}
