import { type Erasure, erase } from '../collections/erase.js';
import { route } from '../http/route.js';
import { objectOf } from '../qdrant/schemas.js';
import { malformed } from '../refusal.js';

const key = { type: 'string', description: 'The new master key, in hexadecimal. Store it safely first.' };

function keyOf(text: string): Uint8Array {
  if (!/^[0-9a-f]{64}$/i.test(text)) throw malformed('`key` must be 32 bytes, in hexadecimal.');
  return Buffer.from(text, 'hex');
}

function checkErasure({ collection, ids, filter, drop }: Erasure): void {
  const ways = [ids, filter, drop].filter(Boolean).length;
  if (ways > 1) throw malformed('give one of `ids`, `filter` and `drop`, not several.');
  if (ways > 0 && collection === undefined) throw malformed('name the `collection` to erase from.');
}

export const keyRoutes = [
  route<{ key: string; rewrite?: boolean }>({
    id: 'rotate_key',
    method: 'POST',
    path: '/onyx/key',
    summary: 'Change the master key, and rewrite every collection unless `rewrite` is false',
    access: 'manage',
    body: { ...objectOf({ key, rewrite: { type: 'boolean' } }, 'key'), additionalProperties: false },
    slow: true,
    async handle({ body }, { database }) {
      await database.rotateKey(keyOf(body.key), { rewrite: body.rewrite ?? true });
      return true;
    },
  }),
  route<Erasure & { key: string }>({
    id: 'erase',
    method: 'POST',
    path: '/onyx/erase',
    summary: 'Delete records or drop a collection for good, by changing the master key',
    access: 'manage',
    body: {
      ...objectOf(
        {
          key,
          collection: { type: 'string' },
          ids: { type: 'array', items: { type: 'string' } },
          filter: { type: 'object', description: "One of the library's filters, not of Qdrant's." },
          drop: { type: 'boolean' },
        },
        'key',
      ),
      // A misspelt field must not pass for an erasure that has worked.
      additionalProperties: false,
    },
    slow: true,
    async handle({ body }, service) {
      checkErasure(body);
      return { deleted: await erase(service, body, keyOf(body.key)) };
    },
  }),
];
