import type { Metadata, SettingChanges } from '../../index.js';
import { propertiesWith, type Served } from '../collections/served-collections.js';
import { route } from '../http/route.js';
import { type CreateBody, describeCollection, readCreation, readSparseParams } from '../qdrant/collection-config.js';
import { createIndex, deleteIndex } from '../qdrant/indexes.js';
import { checkPayload } from '../qdrant/payload.js';
import { schemas } from '../qdrant/schemas.js';
import { findSpace } from '../qdrant/spaces.js';
import { malformed } from '../refusal.js';
import { completed } from './writes.js';

const path = '/collections/:name';

function metadataChange(served: Served, changes: Metadata): SettingChanges {
  checkPayload(changes);
  const entries = Object.entries({ ...served.state.metadata, ...changes }).filter(([, value]) => value !== null);
  return { properties: propertiesWith(served, { metadata: Object.fromEntries(entries) }) };
}

function sparseChange(served: Served, given: Record<string, unknown>): SettingChanges {
  const kept = Object.entries(given).filter(([name]) => !served.state.ignoredVectors?.includes(name));
  for (const [name] of kept) if (!findSpace(name, served).sparse) throw malformed(`\`${name}\` is no sparse vector.`);
  const before = served.settings.sparseVectors ?? {};
  const after = readSparseParams(Object.fromEntries(kept), before);
  return kept.some(([name]) => after[name].idf !== (before[name].idf ?? false)) ? { sparseVectors: after } : {};
}

async function updateCollection(served: Served, { metadata, vectors, sparse_vectors }: CreateBody): Promise<void> {
  for (const name of Object.keys(vectors ?? {})) findSpace(name, served);
  const changes = { ...(metadata && metadataChange(served, metadata)), ...sparseChange(served, sparse_vectors ?? {}) };
  if (Object.keys(changes).length > 0) await served.collection.configure(changes);
}

export const collectionRoutes = [
  route({
    id: 'get_collections',
    method: 'GET',
    path: '/collections',
    summary: 'List the collections',
    access: 'any',
    handle: async ({ grant }, { collections }) => ({
      collections: (await collections.names()).filter((name) => grant.allows('read', name)).map((name) => ({ name })),
    }),
  }),
  route({
    id: 'get_collection',
    method: 'GET',
    path,
    summary: 'Describe a collection',
    access: 'read',
    handle: async ({ params }, { collections }) => describeCollection(await collections.get(params.name)),
  }),
  route({
    id: 'collection_exists',
    method: 'GET',
    path: `${path}/exists`,
    summary: 'Whether a collection exists',
    access: 'read',
    handle: async ({ params }, { collections }) => ({ exists: (await collections.resolve(params.name)) !== undefined }),
  }),
  route<CreateBody>({
    id: 'create_collection',
    method: 'PUT',
    path,
    summary: 'Create a collection',
    access: 'manage',
    body: schemas.createCollection,
    async handle({ params, body }, { collections, options }) {
      await collections.create(params.name, () => readCreation(body, options));
      return true;
    },
  }),
  route<CreateBody>({
    id: 'update_collection',
    method: 'PATCH',
    path,
    summary: "Change a collection's metadata or a sparse vector's modifier; tuning options are accepted and do nothing",
    access: 'manage',
    body: schemas.updateCollection,
    async handle({ params, body }, { collections }) {
      await collections.configure(params.name, (served) => updateCollection(served, body));
      return true;
    },
  }),
  route({
    id: 'delete_collection',
    method: 'DELETE',
    path,
    summary: 'Delete a collection, and say whether there was one',
    access: 'manage',
    handle: ({ params }, { collections }) => collections.drop(params.name),
  }),
  route<{ field_name: string; field_schema: unknown }>({
    id: 'create_field_index',
    method: 'PUT',
    path: `${path}/index`,
    summary: 'Index a payload field, or say of what type it is',
    access: 'index',
    body: schemas.createIndex,
    async handle({ params, body }, { collections }) {
      await collections.configure(params.name, (served) => createIndex(served, body.field_name, body.field_schema));
      return completed;
    },
  }),
  route({
    id: 'delete_field_index',
    method: 'DELETE',
    path: `${path}/index/:field`,
    summary: 'Remove an index; the payloads keep their values',
    access: 'index',
    async handle({ params }, { collections }) {
      await collections.configure(params.name, (served) => deleteIndex(served, params.field));
      return completed;
    },
  }),
];
