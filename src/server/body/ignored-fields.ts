/**
 * Finds what a request says and no route reads. Qdrant passes over such fields, and so must we for its programs to run.
 * But a misspelt `filter` then returns everyone's points, so the reply names them in `warnings`.
 */

import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import type { Steps } from '../turns.js';

/** As much of JSON Schema as says which fields are known. An object with no `properties` may hold anything. */
interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
  if?: { required: string[] };
  then?: Schema;
}

/** Qdrant's parameters in a URL. None of them changes an answer. */
const knownParameters = ['wait', 'ordering', 'consistency', 'timeout'];
const mostWarnings = 10;
const longestName = 100;

export function* warningsFor(body: unknown, schema: object | undefined, parameters: object): Steps<string[]> {
  const fields = new Set<string>();
  if (schema) yield* findUnknown(body, schema, '', fields);
  const others = Object.keys(parameters).filter((name) => !knownParameters.includes(name));
  return [
    ...[...fields].map((name) => `The unknown field \`${name}\` was ignored.`),
    ...others.map((name) => `The unknown parameter \`${name.slice(0, longestName)}\` in the URL was ignored.`),
  ].slice(0, mostWarnings);
}

function* findUnknown(value: unknown, schema: Schema, path: string, found: Set<string>): Steps<void> {
  const { properties, items } = schema;
  if (Array.isArray(value) && items?.properties) {
    // A longer list is about to be refused.
    for (const item of value.slice(0, serverLimits.batchPoints)) yield* findUnknown(item, items, `${path}[]`, found);
  }
  if (!isObject(value)) return;
  if (schema.then && schema.if?.required.every((key) => key in value)) {
    yield* findUnknown(value, schema.then, path, found);
  }
  if (!properties) return;
  const prefix = path && `${path}.`;
  for (const key of Object.keys(value)) {
    const inner = value[key];
    // Clients send null for what they leave out.
    if (inner === null) continue;
    if (!Object.hasOwn(properties, key)) {
      if (found.size < mostWarnings) found.add(prefix + key.slice(0, longestName));
    } else if (typeof inner === 'object') {
      yield* findUnknown(inner, properties[key], prefix + key, found);
    }
  }
  yield;
}
