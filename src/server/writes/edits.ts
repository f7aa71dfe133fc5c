/**
 * What a write does to a record's metadata. The library takes that as a function, which cannot be sent to a shard. So each
 * is made from steps that are plain data, and keeps them.
 */

import type { Metadata } from '../../index.js';
import { type Marking, marksOf, withMarks } from '../qdrant/parts.js';
import { mergedAt, parsePath, removedAt, type Step } from '../qdrant/paths.js';

export type EditStep =
  | { kind: 'merge'; key: string | undefined; changes: Metadata }
  | { kind: 'replace'; metadata: Metadata | undefined; keepsMarks: boolean }
  | { kind: 'remove'; keys: string[] }
  | ({ kind: 'mark' } & Marking)
  /** The `unset` and `metadata` of one of the library's updates. */
  | { kind: 'assign'; unset: string[] | true | undefined; metadata: Metadata | undefined };

type Change = (metadata: Metadata) => Metadata;

export interface Edit extends Change {
  steps: EditStep[];
  /** To be called if the record exists. */
  onFound?: () => void;
}

function removing(keys: string[]): Change {
  const byKey = new Map<string, Step[][]>();
  for (const path of keys.map(parsePath)) byKey.set(path[0] as string, [...(byKey.get(path[0] as string) ?? []), path]);
  return (old) =>
    Object.fromEntries(
      Object.entries(old).flatMap(([key, value]) =>
        Object.entries((byKey.get(key) ?? []).reduce(removedAt, { [key]: value }) as Metadata),
      ),
    );
}

function changeOf(step: EditStep): Change {
  switch (step.kind) {
    case 'merge': {
      const path = step.key === undefined ? [] : parsePath(step.key);
      return (old) => mergedAt(old, path, step.changes) as Metadata;
    }
    case 'replace':
      return (old) => ({ ...step.metadata, ...(step.keepsMarks && marksOf(old)) });
    case 'remove':
      return removing(step.keys);
    case 'mark':
      return (old) => withMarks(old, step);
    case 'assign': {
      const { unset = [], metadata } = step;
      const stays = ([key]: [string, unknown]): boolean => unset !== true && !unset.includes(key);
      return (old) => ({ ...Object.fromEntries(Object.entries(old).filter(stays)), ...metadata });
    }
  }
}

export function editOf(steps: EditStep[]): Edit {
  const changes = steps.map(changeOf);
  return Object.assign((old: Metadata) => changes.reduce((metadata, change) => change(metadata), old), { steps });
}

/** The same edit, which also tells that its record exists. */
export function watched(edit: Edit | undefined, onFound: () => void): Edit {
  const change: Change = (old) => {
    onFound();
    return edit?.(old) ?? old;
  };
  return Object.assign(change, { steps: edit?.steps ?? [], onFound });
}
