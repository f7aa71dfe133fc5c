/**
 * The calls that are about collections and not their records.
 */

import { hasCode } from '../../errors.js';
import type { CollectionSettings, SettingChanges, TuneOptions } from '../../index.js';
import type { AliasAction } from '../collections/aliases.js';
import type { ServedCollections } from '../collections/served-collections.js';
import { Refusal, toRefusal } from '../refusal.js';
import { type Handler, type Incoming, servedFor, writableFor } from './handler.js';
import { partOf } from './protocol.js';

const names: Handler = async ({ service, grant }) => ({
  head: { names: (await service.collections.names()).filter((name) => grant.allows('read', name)) },
});

const create: Handler<{ settings: CollectionSettings }> = async ({ service, name, head }) => {
  await service.collections.create(name, () => head.settings);
  return undefined;
};

/** A damaged collection cannot tell which it is, and must still be possible to delete. */
async function isMeant(incoming: Incoming): Promise<boolean> {
  try {
    await (await incoming.service.collections.get(incoming.name)).collection.info();
    await servedFor(incoming);
    return true;
  } catch (error) {
    if (toRefusal(error).reason === 'not_found') return false;
    if (hasCode(error, 'CORRUPT') || hasCode(error, 'ROLLED_BACK')) return true;
    throw error;
  }
}

/** A router's call may arrive long after it was given up, when the name is another collection's. */
const drop: Handler = async (incoming) => {
  const { service, name, head } = incoming;
  return { head: { existed: (!head.part || (await isMeant(incoming))) && (await service.collections.drop(name)) } };
};

const configure: Handler<{ changes: SettingChanges }> = async (incoming) => {
  await writableFor(incoming);
  await incoming.service.collections.configure(incoming.name, ({ collection }) =>
    collection.configure(incoming.head.changes),
  );
  return undefined;
};

const tune: Handler<{ options: Pick<TuneOptions, 'recall' | 'k'> }> = async (incoming) => {
  const { collection } = await servedFor(incoming);
  const queries = incoming.rows.length > 0 ? incoming.rows.map(({ vector }) => vector ?? []) : undefined;
  return { head: await collection.tune({ ...incoming.head.options, queries }) };
};

const compact: Handler = async (incoming) => {
  await (await servedFor(incoming)).collection.compact();
  return undefined;
};

const verify: Handler = async (incoming) => ({ head: await (await servedFor(incoming)).collection.verify() });

const aliases: Handler = async ({ service }) => ({ head: { aliases: [...(await service.collections.aliases.all())] } });

/** The host may lead a router's call to any shard that the certificate names. Every part on a shard knows which it is. */
async function requireFirstShard(collections: ServedCollections): Promise<void> {
  for (const name of await collections.names()) {
    const part = partOf((await collections.get(name)).settings);
    if (part?.index === 0) return;
    if (part)
      throw new Refusal('shards_differ', `Aliases belong on the first shard, and this is shard ${part.index + 1}.`);
  }
}

const changeAliases: Handler<{ actions: AliasAction[]; isForFirstShard?: boolean }> = async ({ service, head }) => {
  if (head.isForFirstShard) await requireFirstShard(service.collections);
  await service.collections.aliases.apply(head.actions);
  return undefined;
};

export const upkeepCalls = { names, create, drop, configure, tune, compact, verify, aliases, changeAliases };
