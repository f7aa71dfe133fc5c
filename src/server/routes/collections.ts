import type { Metadata } from '../../index.js';
import { type CreateBody, describeCollection, readCreation, readIndexSchema } from '../qdrant/collection-config.js';
import { readFieldName } from '../qdrant/filter.js';
import { checkPayload, keepsTextApart } from '../qdrant/payload.js';
import { schemas } from '../qdrant/schemas.js';
import { Refusal, unsupported } from '../refusal.js';
import { route } from '../route.js';
import { propertiesWith, type Served } from '../served-collections.js';
import { completed } from './writes.js';

const path = '/collections/:name';

function without<Value>(record: Record<string, Value>, key: string): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).filter(([name]) => name !== key));
}

async function createIndex(served: Served, field: string, schema: unknown): Promise<void> {
  if (field === 'text' && keepsTextApart(served)) {
    const remedy = "It is the record's text, which filters do not see. If it is metadata here, use onyx configure.";
    throw unsupported('an index on `text` in a collection that the library made', remedy);
  }
  const { filterFields } = served.settings;
  const existing = Object.hasOwn(filterFields, field) ? filterFields[field] : undefined;
  const { name, type } = readIndexSchema(schema, existing);
  // Clients ask for their indexes again at every start, and that must not rewrite the vault.
  if (type === existing && served.state.indexes?.[field] === name) return;
  const properties = propertiesWith(served, { indexes: { ...served.state.indexes, [field]: name } });
  if (type === existing) await served.collection.configure({ properties });
  else await served.collection.configure({ properties, filterFields: { ...filterFields, [field]: type } });
}

async function deleteIndex(served: Served, field: string): Promise<void> {
  const { filterFields } = served.settings;
  if (!Object.hasOwn(filterFields, field)) return;
  const properties = propertiesWith(served, { indexes: without(served.state.indexes ?? {}, field) });
  await served.collection.configure({ properties, filterFields: without(filterFields, field) });
}

async function mergeMetadata(served: Served, changes: Metadata): Promise<void> {
  checkPayload(changes);
  const entries = Object.entries({ ...served.state.metadata, ...changes }).filter(([, value]) => value !== null);
  await served.collection.configure({ properties: propertiesWith(served, { metadata: Object.fromEntries(entries) }) });
}

export const collectionRoutes = [
  route({
    id: 'get_collections',
    method: 'GET',
    path: '/collections',
    summary: 'List the collections',
    access: 'read',
    handle: async (_call, { database }) => ({
      collections: (await database.listCollections()).map((name) => ({ name })),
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
    handle: async ({ params }, { collections }) => ({ exists: await collections.has(params.name) }),
  }),
  route<CreateBody>({
    id: 'create_collection',
    method: 'PUT',
    path,
    summary: 'Create a collection',
    access: 'write',
    body: schemas.createCollection,
    handle: ({ params: { name }, body }, { collections, database, options }) =>
      collections.change(name, async () => {
        // Qdrant's wording, which LlamaIndex looks for.
        if (await collections.has(name))
          throw new Refusal('already_exists', `Wrong input: Collection \`${name}\` already exists!`);
        await database.createCollection(name, readCreation(body, options));
        return true;
      }),
  }),
  route<CreateBody>({
    id: 'update_collection',
    method: 'PATCH',
    path,
    summary: "Change a collection's metadata; tuning options are accepted and do nothing",
    access: 'write',
    body: schemas.updateCollection,
    handle: ({ params: { name }, body }, { collections, options }) =>
      collections.change(name, async () => {
        const served = await collections.get(name);
        if (Object.keys(body.sparse_vectors ?? {}).length > 0 && !options.ignoreSparseVectors) {
          throw unsupported('sparse vectors (`sparse_vectors`)');
        }
        if (body.metadata) await mergeMetadata(served, body.metadata);
        return true;
      }),
  }),
  route({
    id: 'delete_collection',
    method: 'DELETE',
    path,
    summary: 'Delete a collection, and say whether there was one',
    access: 'write',
    handle: ({ params: { name } }, { collections, database }) =>
      collections.change(name, async () => {
        if (!(await collections.has(name))) return false;
        await database.dropCollection(name);
        return true;
      }),
  }),
  route<{ field_name: string; field_schema: unknown }>({
    id: 'create_field_index',
    method: 'PUT',
    path: `${path}/index`,
    summary: 'Make a payload field a filter field',
    access: 'write',
    body: schemas.createIndex,
    handle: ({ params: { name }, body }, { collections }) =>
      collections.change(name, async () => {
        await createIndex(await collections.get(name), readFieldName(body.field_name), body.field_schema);
        return completed;
      }),
  }),
  route({
    id: 'delete_field_index',
    method: 'DELETE',
    path: `${path}/index/:field`,
    summary: 'Remove a filter field; the payloads keep their values',
    access: 'write',
    handle: ({ params: { name, field } }, { collections }) =>
      collections.change(name, async () => {
        await deleteIndex(await collections.get(name), field);
        return completed;
      }),
  }),
  route({
    id: 'get_aliases',
    method: 'GET',
    path: '/aliases',
    summary: 'List the aliases, of which there are never any',
    access: 'read',
    handle: () => ({ aliases: [] }),
  }),
  route({
    id: 'get_collection_aliases',
    method: 'GET',
    path: `${path}/aliases`,
    summary: "List a collection's aliases, of which there are never any",
    access: 'read',
    handle: ({ params }, { collections }) => collections.get(params.name).then(() => ({ aliases: [] })),
  }),
];
