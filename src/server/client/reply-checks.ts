/**
 * What the reply to each call must hold. A server of another version would otherwise be misread, or make its caller fail
 * as if by a bug of its own.
 */

import type { CollectionInfo, ListOptions, Settings } from '../../index.js';
import {
  among,
  type Check,
  isAnyObject,
  isBoolean,
  isCount,
  isString,
  listOf,
  objectWith,
  optional,
  tableOf,
} from '../../json-checks.js';
import { isValueCursor, VECTOR_TYPES } from '../../sharding.js';
import type { Message, Row } from '../calls/message.js';
import { type CallHead, type CallName, partOf, partProperty } from '../calls/protocol.js';
import type { QdrantState } from '../collections/served-collections.js';
import { distances } from '../qdrant/spaces.js';

/** The arguments of a call that bear on the form of its reply. */
type Asked = CallHead & { size?: number; indices?: number[]; withVector?: boolean; options?: ListOptions };

const isNumber: Check = (value) => typeof value === 'number';

const isQdrantState = objectWith({
  vectorName: optional(isString),
  vectors: optional(listOf(objectWith({ name: isString, size: isCount, distance: among(...distances) }))),
  ignoredVectors: optional(listOf(isString)),
  indexes: optional(tableOf(isString)),
  textIndexes: optional(tableOf(isAnyObject)),
});

/** Outside a sharded collection, `properties` are the caller's own and may hold anything. */
const isOfPart = objectWith({
  [partProperty]: objectWith({ key: isString, index: isCount, count: isCount }),
  qdrant: optional(isQdrantState),
});

const hasFormOfInfo = objectWith({
  name: isString,
  capacity: isCount,
  memory: isAnyObject,
  disk: isAnyObject,
  query: isAnyObject,
  settings: objectWith({
    dimensions: isCount,
    metric: among('cosine', 'l2', 'dot'),
    vectorType: among(...VECTOR_TYPES),
    maxRecordBytes: isCount,
    filterFields: tableOf(isString),
    sparseVectors: optional(tableOf(isAnyObject)),
    properties: (value) => isAnyObject(value) && (!(partProperty in (value as object)) || isOfPart(value)),
  }),
});

/** A list of vectors is kept in metadata. Any other vector of a part must fit in a record's own. */
function vectorsFit(settings: Settings): boolean {
  const declared = partOf(settings) ? (settings.properties.qdrant as QdrantState | undefined)?.vectors : undefined;
  return (declared ?? []).every(({ size, multi }) => multi || size <= settings.dimensions);
}

export const isInfo: Check = (value) => hasFormOfInfo(value) && vectorsFit((value as CollectionInfo).settings);

const withCount = objectWith({ count: isCount });
const withSession = objectWith({ session: isString });

const headChecks: Partial<Record<CallName, Check>> = {
  names: objectWith({ names: listOf(isString) }),
  describe: objectWith({ info: isInfo }),
  list: objectWith({ next: optional(isString), cursors: optional(listOf(isString)) }),
  count: withCount,
  holders: objectWith({ total: isCount }),
  startImport: withSession,
  finishImport: withCount,
  holdWrites: withSession,
  holdSettings: withSession,
  write: objectWith({ deleted: isCount }),
  update: objectWith({ found: isString }),
  updateWhere: withCount,
  drop: objectWith({ existed: isBoolean }),
  tune: objectWith({ recall: isNumber, effort: isAnyObject, curve: listOf(isAnyObject) }),
  verify: objectWith({ records: isCount }),
  aliases: objectWith({ aliases: listOf(listOf(isString)) }),
};

const isFailure = objectWith({ code: isString, message: isString });

/** A row with no body is a record that was not found. */
function haveVectors(rows: Row[]): boolean {
  return rows.every(({ body, vector }) => vector !== undefined || body.length === 0);
}

function holdsScalar({ body }: Row): boolean {
  try {
    return typeof JSON.parse(body.toString()) !== 'object';
  } catch {
    return false;
  }
}

/** A router merges pages that are ordered by a value by the cursors of their rows. */
function hasCursors({ isPadded, options }: Asked, { head, rows }: Message<{ cursors?: string[] }>): boolean {
  if (!isPadded || !options?.orderBy || options.orderBy.field === '$id') return true;
  return head.cursors?.length === rows.length && head.cursors.every(isValueCursor);
}

function hasRows(asked: Asked, sentRows: number, reply: Message): boolean {
  const { rows } = reply;
  switch (asked.call) {
    case 'get':
      return rows.length === (asked.size ?? sentRows) && (asked.withVector === false || haveVectors(rows));
    case 'search':
    case 'query':
      return asked.options?.withVector !== true || haveVectors(rows);
    case 'list':
      return hasCursors(asked, reply) && (asked.options?.withVector === false || haveVectors(rows));
    case 'export':
      return haveVectors(rows);
    case 'facets':
      return rows.every(holdsScalar);
    case 'holders':
      return rows.length === asked.indices?.length;
    default:
      return true;
  }
}

/** Whether a message is a refusal, or has all that the answer to this call has. */
export function isReplyTo(asked: Asked, sentRows: number, reply: Message): boolean {
  if ('error' in reply.head) return isFailure(reply.head.error);
  return (headChecks[asked.call] ?? isAnyObject)(reply.head) && hasRows(asked, sentRows, reply);
}
