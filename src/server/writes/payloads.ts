/**
 * Changes to payloads. Each becomes one of the library's updates, the same for every record of a point.
 */

import { type Metadata, OnyxError, recordBytes } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import type { ServerOptions } from '../options.js';
import { isMarked, refuseMarks } from '../qdrant/parts.js';
import { parsePath } from '../qdrant/paths.js';
import { checkKeyCount, checkPayload, splitPayload } from '../qdrant/payload.js';
import { refuseFeatures } from '../refusal.js';
import { editOf } from './edits.js';
import { type Change, readSelector, type Selector, updateExisting, updateMatches, type Write } from './selector.js';

export interface PayloadBody extends Selector {
  payload: Metadata;
  key?: string | null;
  keys: string[];
}

/** A payload that fits no point is refused before it is copied for each of them. */
function checkNewPayload(payload: Metadata, served: Served): void {
  const { maxRecordBytes } = served.settings;
  checkPayload(payload);
  const bytes = recordBytes(splitPayload(payload, served));
  if (bytes <= maxRecordBytes) return;
  throw new OnyxError('TOO_LARGE', `The payload takes ${bytes} bytes, but maxRecordBytes is ${maxRecordBytes}.`);
}

/** As in Qdrant, setting a key to null removes it. A null deeper down, or in a whole new payload, is kept. */
function set({ payload, key }: PayloadBody, served: Served): Change {
  const steps = key == null ? [] : parsePath(key);
  const changedKeys = key == null ? Object.keys(payload) : [steps[0] as string];
  refuseMarks(changedKeys, served);
  checkKeyCount(Object.keys(payload).filter((name) => payload[name] === null));
  checkNewPayload(Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null)), served);
  const { text = null, metadata } = key == null ? splitPayload(payload, served) : { metadata: payload };
  // The old `text` may be the record's text or a key of its metadata. Both go, so that neither outlives the new one.
  const changes = text === null ? metadata : { ...metadata, text: null };
  return {
    ...(changedKeys.includes('text') && { text }),
    edit: editOf([{ kind: 'merge', key: key ?? undefined, changes }]),
  };
}

/** A `key` is refused: to ignore it would cost the caller the rest of each payload. */
function overwrite(body: PayloadBody, served: Served): Change {
  refuseFeatures(body, ['key']);
  refuseMarks(Object.keys(body.payload), served);
  checkNewPayload(body.payload, served);
  const { text = null, metadata } = splitPayload(body.payload, served);
  return { text, edit: editOf([{ kind: 'replace', metadata, keepsMarks: isMarked(served) }]) };
}

/** A text that the library stored shows as the payload key `text`, so it goes when that key does. */
function remove({ keys }: PayloadBody, served: Served): Change {
  checkKeyCount(keys);
  const paths = keys.map(parsePath);
  refuseMarks(
    paths.map(([first]) => first as string),
    served,
  );
  const removesText = paths.some((path) => path.length === 1 && path[0] === 'text');
  return { ...(removesText && { text: null }), edit: editOf([{ kind: 'remove', keys }]) };
}

function clear(_body: PayloadBody, served: Served): Change {
  return overwrite({ payload: {}, keys: [] }, served);
}

const changes = { set, overwrite, remove, clear };

export function readPayloadChange(
  kind: keyof typeof changes,
  body: PayloadBody,
  served: Served,
  options: ServerOptions,
): Write {
  const { ids, filter } = readSelector(body, served);
  const change = changes[kind](body, served);
  const parts = Array<Change>(served.spaces.parts).fill(change);
  return () =>
    served.shared.write(() =>
      ids
        ? updateExisting(
            ids.map((id) => ({ id, parts })),
            served,
          )
        : updateMatches(filter, change, served, options),
    );
}
