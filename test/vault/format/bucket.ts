// "In a bucket" in docs/format.md: puts a vault's files together from its objects.
import { need } from './ciphers.js';

function namesUnder(objects, folder) {
  const names = [...objects.keys()].filter((name) => name.startsWith(folder));
  return names.map((name) => name.slice(folder.length)).sort();
}

function logOf(objects, log) {
  const folder = `frames/${log}/`;
  let [bytes, turn] = [objects.get(log), 0];
  for (const name of namesUnder(objects, folder)) {
    const [itsTurn, offset, , start] = name.split('-').map(Number);
    const object = objects.get(folder + name);
    if (itsTurn < turn) continue;
    need(itsTurn === turn && offset <= bytes.length, `an object before ${name}`);
    if (start !== undefined) need(object.equals(bytes.subarray(start, offset)), 'a bundle that copies its frames');
    else if (object.length === 0) [bytes, turn] = [bytes.subarray(0, offset), turn + 1];
    else {
      need(offset === bytes.length, 'frames that begin where the log ends');
      bytes = Buffer.concat([bytes, object]);
    }
  }
  return bytes;
}

/** `objects` maps the names below the prefix to their bytes. The result is what `readVault` takes. */
export function filesInBucket(objects) {
  const [newest] = namesUnder(objects, 'manifest/');
  return (name) => {
    if (name === 'manifest-a') return objects.get(`manifest/${newest}`);
    return name.endsWith('.log') ? logOf(objects, name) : objects.get(name);
  };
}
