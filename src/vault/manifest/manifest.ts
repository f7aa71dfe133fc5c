import { roundUp } from '../../disk/block-requests.js';
import { OnyxError } from '../../errors.js';
import type { CommitId } from '../anchor.js';
import { type Column, isKnownType } from '../columns.js';

/** The format that this release writes. Format 1 is a part of it, so the same code reads both. */
export const FORMAT_VERSION = 2;

/** Blocks of one size, which follow the entries in a snapshot. */
export interface BlockArray {
  name: string;
  blocks: number;
  blockBytes: number;
}

/** The end of a log. All of it is public. */
export interface LogHead extends CommitId {
  bytes: number;
  frames: number;
  /** Records upserted since the snapshot, counted as submitted. */
  inserted: number;
}

/** One collection, as the manifest lists it. */
export interface ManifestEntry {
  id: string;
  name: string;
  /** The caller's properties, as JSON. */
  properties: string;
  /** The collection's key, in hexadecimal. */
  key: string;
  /** The key that hashes ids, if it comes from an earlier collection key. `list` cursors depend on it. */
  hashKey?: string;
  /** What the database layer keeps here: settings and public counts. */
  description: unknown;
  slots: number;
  preamble: Column[];
  columns: Column[];
  arrays?: BlockArray[];
  snapshots: [{ file: string; salt: string; bytes: number; commit: number }];
  /** `head` is where the log ended when the manifest was written. Damage before it is never a torn write. */
  logs: [{ file: string; head: LogHead }];
  /** After a checkpoint: the collection at the `end` of that `log` is the same as at `start` in this one, or before any frame. */
  continues?: { log: string; end: LogHead; start?: LogHead };
}

/** A part of the roster that lies in files of its own. `bytes` is its length before sealing. */
export interface Sheet {
  token: string;
  salt: string;
  bytes: number;
}

export interface Manifest {
  version: number;
  commit: number;
  /** With sheets, only those that have changed since the newest. */
  collections: ManifestEntry[];
  /** The ids of the collections that have been dropped since then. */
  dropped?: string[];
  /** From the oldest. */
  sheets?: Sheet[];
}

/** The names of snapshots and logs: the collection's id, then a random token for the generation. */
export const VAULT_FILE = /^[0-9a-f]{16}-[0-9a-f]{16}\.(snapshot|log)$/;

/** The base64 of the longest name, so that the manifest's size says nothing of any name. */
const NAME_WIDTH = 340;
const PROPERTIES_STEP = 256;
/** Room is kept for this many, so that a drop works on a full disk. Each takes its id, two quotes and a comma. */
const DROPS = { most: 64, bytes: 19 };

export function filesOf(entry: ManifestEntry): string[] {
  return [...entry.snapshots, ...entry.logs].map(({ file }) => file);
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString('base64');
}

export function fromBase64(base64: string): string {
  return Buffer.from(base64, 'base64').toString();
}

function padded(base64: string, step: number): string {
  return base64.padEnd(roundUp(base64.length, step));
}

/** The bytes that hide the lengths of a name and of properties, both in base64. */
export function paddingOf({ name, properties }: Pick<ManifestEntry, 'name' | 'properties'>): number {
  return NAME_WIDTH - name.length + roundUp(properties.length, PROPERTIES_STEP) - properties.length;
}

export function encodeManifest({ commit, collections, dropped, sheets }: Manifest): string {
  const stored = collections.map((entry) => ({
    ...entry,
    name: padded(toBase64(entry.name), NAME_WIDTH),
    properties: padded(toBase64(entry.properties), PROPERTIES_STEP),
  }));
  const room = dropped ? ' '.repeat(DROPS.bytes * Math.max(0, DROPS.most - dropped.length)) : '';
  return JSON.stringify({ requires: [], commit, collections: stored, dropped, sheets }) + room;
}

export function newerVersion(what: string): OnyxError {
  const message = `This database ${what}; this release reads formats up to ${FORMAT_VERSION}. Upgrade onyx-ann to open it.`;
  return new OnyxError('UNSUPPORTED_VERSION', message);
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function isHex(value: unknown, bytes: number): boolean {
  return typeof value === 'string' && value.length === bytes * 2 && /^[0-9a-f]*$/.test(value);
}

export function isSound(entry: ManifestEntry): boolean {
  const [{ file, salt, bytes, commit }] = entry.snapshots;
  const [{ head }] = entry.logs;
  return (
    isHex(entry.id, 8) &&
    fromBase64(entry.name) !== '' &&
    [entry.key, entry.hashKey ?? entry.key, salt, head.hash].every((value) => isHex(value, 32)) &&
    [entry.slots, bytes, commit, head.commit, head.bytes, head.frames, head.inserted].every(isCount) &&
    filesOf(entry).every((name) => typeof name === 'string' && VAULT_FILE.test(name) && name.startsWith(entry.id)) &&
    file !== entry.logs[0].file &&
    (entry.arrays ?? []).every(({ blocks, blockBytes }) => isCount(blocks) && isCount(blockBytes)) &&
    [...entry.preamble, ...entry.columns].every((column) => typeof column.name === 'string' && isCount(column.length))
  );
}

/** What later formats have room for, and this release must not misread. */
export function isFromNewerRelease(entry: ManifestEntry): boolean {
  const knownTypes = [...entry.preamble, ...entry.columns].every((column) => isKnownType(column.type));
  return !knownTypes || entry.snapshots.length > 1 || entry.logs.length > 1;
}

function parse(json: string, version: number): Manifest | undefined {
  const { requires, commit, collections, dropped, sheets } = JSON.parse(json) as Manifest & { requires: string[] };
  if (!Array.isArray(requires) || !isCount(commit)) return undefined;
  if (requires.length > 0 || collections.some(isFromNewerRelease))
    throw newerVersion('uses a feature of a later release');
  const distinct = (field: 'id' | 'name'): boolean =>
    new Set(collections.map((entry) => entry[field])).size === collections.length;
  if (!collections.every(isSound) || !distinct('id') || !distinct('name')) return undefined;
  if (sheets && !sheets.every(({ token, salt, bytes }) => isHex(token, 8) && isHex(salt, 32) && isCount(bytes))) {
    return undefined;
  }
  if (dropped && !dropped.every((id) => isHex(id, 8))) return undefined;
  const plain = collections.map((entry) => ({
    ...entry,
    name: fromBase64(entry.name),
    properties: fromBase64(entry.properties),
  }));
  return { version, commit, collections: plain, ...(sheets && { dropped, sheets }) };
}

/** The manifest in `json`, or undefined if it is not one. */
export function decodeManifest(json: string, version: number): Manifest | undefined {
  try {
    return parse(json, version);
  } catch (error) {
    if (error instanceof OnyxError) throw error;
    return undefined;
  }
}
