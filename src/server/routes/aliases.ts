import type { Grant } from '../access/grant.js';
import type { AliasAction } from '../collections/aliases.js';
import { route, type Service } from '../http/route.js';
import { serverLimits } from '../options.js';
import { schemas } from '../qdrant/schemas.js';
import { malformed, Refusal } from '../refusal.js';

interface Action {
  create_alias?: { alias_name: string; collection_name: string } | null;
  delete_alias?: { alias_name: string } | null;
  rename_alias?: { old_alias_name: string; new_alias_name: string } | null;
}

function readAction({ create_alias: create, delete_alias: remove, rename_alias: rename }: Action): AliasAction {
  if ([create, remove, rename].filter(Boolean).length === 1) {
    if (create) return { kind: 'create', alias: create.alias_name, collection: create.collection_name };
    if (remove) return { kind: 'delete', alias: remove.alias_name };
    if (rename) return { kind: 'rename', alias: rename.new_alias_name, from: rename.old_alias_name };
  }
  throw malformed('an action takes one of `create_alias`, `delete_alias` and `rename_alias`.');
}

async function listAliases({ collections }: Service, grant: Grant, names: string[]): Promise<object> {
  const wanted = new Set(names.filter((name) => grant.allows('read', name)));
  const entries = [...(await collections.aliases.all())].filter(
    ([alias, name]) => wanted.has(name) && grant.allows('read', alias),
  );
  return { aliases: entries.map(([alias_name, collection_name]) => ({ alias_name, collection_name })) };
}

export const aliasRoutes = [
  route<{ actions: Action[] }>({
    id: 'update_aliases',
    method: 'POST',
    path: '/collections/aliases',
    summary: 'Create, delete and rename aliases, as one commit',
    access: 'manage',
    body: schemas.aliases,
    async handle({ body }, { collections }) {
      if (body.actions.length > serverLimits.batchOperations) {
        throw new Refusal('too_large', `A request takes at most ${serverLimits.batchOperations} actions. Split it.`);
      }
      await collections.aliases.apply(body.actions.map(readAction));
      return true;
    },
  }),
  route({
    id: 'get_aliases',
    method: 'GET',
    path: '/aliases',
    summary: 'List the aliases',
    access: 'any',
    handle: async ({ grant }, service) => listAliases(service, grant, await service.collections.names()),
  }),
  route({
    id: 'get_collection_aliases',
    method: 'GET',
    path: '/collections/:name/aliases',
    summary: "List a collection's aliases",
    access: 'read',
    handle: async ({ params, grant }, service) =>
      listAliases(service, grant, [(await service.collections.get(params.name)).collection.name]),
  }),
];
