import { lstat } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { SettingChanges } from '../../index.js';
import { isBucket } from '../../location.js';
import { partProperty } from '../calls/protocol.js';
import type { Served } from '../collections/served-collections.js';
import { route } from '../http/route.js';
import { isObject } from '../json.js';
import { isMarked, partKey } from '../qdrant/parts.js';
import { objectOf } from '../qdrant/schemas.js';
import { malformed, Refusal } from '../refusal.js';

const path = '/onyx/collections/:name';

/** Where a backup of this name goes: directly under the directory that the operator named, and nowhere else. */
async function backupPath(root: string | undefined, name: string): Promise<string> {
  if (root === undefined)
    throw new Refusal('backups_off', 'This server makes no backups. Start it with --backup-dir DIR.');
  if (!/^[A-Za-z0-9][\w.+:-]{0,127}$/.test(name)) {
    throw malformed("a backup takes a name under the server's --backup-dir, of letters, digits and . _ - + : only.");
  }
  if (isBucket(root)) return `${root.replace(/\/+$/, '')}/${name}`;
  const directory = resolve(root, name);
  if ((await lstat(directory).catch(() => undefined))?.isSymbolicLink()) {
    throw new Refusal('already_exists', `The backup ${name} already exists, as a link. Choose another name.`);
  }
  return directory;
}

/** New `properties` replace all the old ones. The server's own entries, such as the vector's name, are carried over. */
function keepingQdrantState(changes: SettingChanges, { settings }: Served): SettingChanges {
  const own = Object.entries(settings.properties).filter(([key]) => key === 'qdrant' || key === partProperty);
  const replaces = changes.properties === null || isObject(changes.properties);
  return replaces && own.length > 0
    ? { ...changes, properties: { ...changes.properties, ...Object.fromEntries(own) } }
    : changes;
}

/** Likewise the filter field that tells a point's records apart. */
function keepingPartField(changes: SettingChanges, served: Served): SettingChanges {
  const replaces = changes.filterFields === null || isObject(changes.filterFields);
  if (!replaces || !isMarked(served)) return changes;
  return { ...changes, filterFields: { ...changes.filterFields, [partKey]: 'keyword' } };
}

export const adminRoutes = [
  route({
    id: 'info',
    method: 'GET',
    path,
    summary: "A collection's settings, sizes, back end and background work",
    access: 'read',
    handle: async ({ params }, { collections }) => (await collections.get(params.name)).collection.info(),
  }),
  route({
    id: 'count',
    method: 'GET',
    path: `${path}/count`,
    summary: "A collection's number of records",
    access: 'read',
    slow: true,
    handle: async ({ params }, { collections }) => (await collections.get(params.name)).collection.count(),
  }),
  route<SettingChanges>({
    id: 'configure',
    method: 'PATCH',
    path,
    summary: "Change a collection's settings",
    access: 'manage',
    body: { type: 'object', description: "What the library's configure takes." },
    slow: true,
    async handle({ params, body }, { collections }) {
      await collections.configure(params.name, (served) =>
        served.collection.configure(keepingPartField(keepingQdrantState(body, served), served)),
      );
      return true;
    },
  }),
  route({
    id: 'compact',
    method: 'POST',
    path: `${path}/compact`,
    summary: 'Fold the log into a new snapshot',
    access: 'manage',
    slow: true,
    async handle({ params }, { collections }) {
      await (await collections.get(params.name)).collection.compact();
      return true;
    },
  }),
  route({
    id: 'verify',
    method: 'POST',
    path: `${path}/verify`,
    summary: 'Read and authenticate the whole vault',
    access: 'manage',
    slow: true,
    handle: async ({ params }, { collections }) => (await collections.get(params.name)).collection.verify(),
  }),
  route<{ name: string; incremental?: boolean }>({
    id: 'backup',
    method: 'POST',
    path: '/onyx/backups',
    summary: 'Back up all collections, under the directory named at start-up',
    access: 'manage',
    body: objectOf({ name: { type: 'string' }, incremental: { type: 'boolean' } }, 'name'),
    slow: true,
    async handle({ body }, { database, options }) {
      const directory = await backupPath(options.backupDirectory, body.name);
      await database.backup(directory, { incremental: body.incremental });
      return { directory };
    },
  }),
];
