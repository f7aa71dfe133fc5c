/**
 * What the handler of a call is given. The library checks the arguments that are passed on to it; those that a handler
 * uses itself come through `rowCount`.
 */

import { OnyxError } from '../../index.js';
import type { Grant } from '../access/grant.js';
import type { Served } from '../collections/served-collections.js';
import type { Service } from '../http/route.js';
import { serverLimits } from '../options.js';
import { Refusal } from '../refusal.js';
import { badMessage, type Message, type Row } from './message.js';
import { type CallHead, partOf } from './protocol.js';

export interface Incoming<Arguments = object> {
  service: Service;
  grant: Grant;
  /** The name in the path, which the grant has been checked against. No call names a collection anywhere else. */
  name: string;
  head: CallHead & Arguments;
  rows: Row[];
  /** Says the most that the reply could hold, by public values alone. It comes before whatever may be refused. */
  expect(bytes: number): void;
}

export type Reply = Partial<Message> | undefined;
export type Handler<Arguments = object> = (incoming: Incoming<Arguments>) => Promise<Reply | AsyncIterable<Message>>;

/** A conditional upsert writes each record of each point twice. */
const mostRows = 2 * serverLimits.batchPoints * serverLimits.denseVectors;

/** How many rows a call stands for: those that it brings, and the padding that makes them up to `size`. */
export function rowCount(size: unknown, brought = 0): number {
  const count = size ?? brought;
  if (typeof count !== 'number' || !Number.isInteger(count) || count < brought) throw badMessage();
  if (count <= mostRows) return count;
  throw new OnyxError('TOO_LARGE', `A call takes at most ${mostRows} records or ids. Split it.`);
}

export function filledUp<Item>(items: Item[], size: unknown, padding: Item): Item[] {
  return [...items, ...Array<Item>(rowCount(size, items.length) - items.length).fill(padding)];
}

/** A collection may have been deleted and made again since a router looked, and its ids would then lie elsewhere. */
export async function servedFor({ service, name, head: { part } }: Incoming): Promise<Served> {
  const served = await service.collections.get(name);
  const own = partOf(served.settings);
  if (!part || (own?.key === part.key && own?.index === part.index)) return served;
  throw new Refusal('not_found', `Not found: Collection \`${name}\` was deleted during the request.`);
}

/** A record that went straight into a shard would most likely be in the wrong one, where its id would not find it. */
export function refuseWriteToPart(served: Served): Served {
  if (!partOf(served.settings)) return served;
  throw new Refusal('unsupported', 'This server holds one shard of the collection. Write to it through onyx route.');
}

export async function writableFor(incoming: Incoming): Promise<Served> {
  const served = await servedFor(incoming);
  return incoming.head.part ? served : refuseWriteToPart(served);
}
