/**
 * Loads a collection's model, and checks that it is the one that made the stored vectors, since those of two models cannot
 * be compared. A name proves little: a model can move from the hub to a folder, and the files under a name can change. So
 * the collection remembers a fingerprint too, and that decides.
 */

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type CollectionSettings, type Metadata, OnyxError, type Settings, type Vector } from '../../index.js';
import { type Embedder, embedder } from '../../integrations/embed.js';
import type { GivenSettings } from '../options/settings.js';
import { warn } from '../output/output.js';
import type { Reachable } from '../reach.js';
import { rememberedModel } from './remembered-model.js';
import { NO_VECTOR } from './words-alone.js';

export interface Model {
  name: string;
  dimensions: number;
  fingerprint: number[];
  embed: Embedder;
}

/** Stored fingerprints depend on this sentence, so it can never change. */
const PROBE = 'A quiet harbour keeps 12 small boats.';
const FINGERPRINT_VALUES = 8;
/** Processors round differently, by far less than this. Models differ by far more. */
const FINGERPRINT_TOLERANCE = 0.002;
const SAMPLED_RECORDS = 8;
/** Leaves room for vectors that were rounded, or made from a text that was cut off elsewhere. */
const LEAST_SIMILARITY = 0.9;

export async function loadModel(given: string): Promise<Model> {
  const embed = await embedder(given);
  const [probe] = await embed([PROBE]);
  const fingerprint = Array.from(probe.subarray(0, FINGERPRINT_VALUES), (value) => Number(value.toFixed(4)));
  return { name: existsSync(given) ? resolve(given) : given, dimensions: probe.length, fingerprint, embed };
}

function withModel(properties: Metadata | undefined, { name, fingerprint }: Model): Metadata {
  return { ...properties, embedding: { model: name, fingerprint } };
}

/** The settings of a new collection of text. Filters need no declaring, unless the caller has asked for padding. */
export function textSettings(given: GivenSettings, model: Model | undefined): CollectionSettings {
  const isPadded = (given.recordLayout ?? (given.maxRecordBytes === undefined ? 'packed' : 'padded')) === 'padded';
  return {
    textIndex: true,
    ...(!isPadded && { recordLayout: 'packed', autoFilter: true }),
    ...given,
    dimensions: model?.dimensions ?? NO_VECTOR.length,
    properties: model ? withModel(given.properties, model) : given.properties,
  };
}

/** The model that was given, or else the one that the collection remembers. It refuses one that does not fit. */
export async function modelOf(collection: Reachable, given: string | undefined): Promise<Model | undefined> {
  const { settings } = await collection.info();
  const remembered = rememberedModel(settings);
  const name = given ?? remembered?.model;
  if (name === undefined) return undefined;
  const model = await loadModel(name);
  const misfit = await misfitOf(collection, settings, model);
  if (misfit === undefined) return model;
  const remedy =
    'Fill a new collection with "onyx import --embed", from the same files or from those of "onyx export".';
  throw new OnyxError('INVALID_ARGUMENT', `${misfit} ${remedy}`);
}

/** Stores a model that `modelOf` has accepted, if it is new to the collection or has moved. */
export async function rememberModel(collection: Reachable, model: Model): Promise<void> {
  const { settings } = await collection.info();
  const remembered = rememberedModel(settings);
  if (remembered?.model === model.name) return;
  if (!remembered && 'embedding' in settings.properties) {
    return warn(`"${collection.name}" has a property "embedding" of its own, so it cannot remember the model.`);
  }
  await collection.configure({ properties: withModel(settings.properties, model) });
}

async function misfitOf(collection: Reachable, settings: Settings, model: Model): Promise<string | undefined> {
  const { name } = collection;
  const remembered = rememberedModel(settings);
  const isSameSize = settings.dimensions === model.dimensions;
  if (remembered) {
    const isNear = (value: number, index: number): boolean =>
      Math.abs(value - remembered.fingerprint[index]) <= FINGERPRINT_TOLERANCE;
    if (isSameSize && model.fingerprint.every(isNear)) return undefined;
    return remembered.model === model.name
      ? `The model ${model.name} has changed since "${name}" was embedded with it.`
      : `"${name}" was embedded with ${remembered.model}, and ${model.name} is another model.`;
  }
  if (settings.dimensions === NO_VECTOR.length) return `"${name}" was made with no model, and has no room for vectors.`;
  if (!isSameSize) {
    return `${model.name} makes vectors of ${model.dimensions} dimensions, but "${name}" has ${settings.dimensions}.`;
  }
  return (await madeTheVectors(collection, model)) ? undefined : `The vectors in "${name}" are not from ${model.name}.`;
}

/** For a collection that was filled with the caller's own vectors: embeds a few of its texts again, and compares. */
async function madeTheVectors(collection: Reachable, model: Model): Promise<boolean> {
  const { records } = await collection.list({ limit: SAMPLED_RECORDS });
  const samples = records.filter(({ text }) => text);
  if (samples.length === 0) {
    if (records.length > 0) warn(`"${collection.name}" has no text to check that its vectors are from ${model.name}.`);
    return true;
  }
  const vectors = await model.embed(samples.map(({ text }) => text as string));
  return samples.some(({ vector }, index) => cosine(vector, vectors[index]) >= LEAST_SIMILARITY);
}

function cosine(stored: Float32Array, ofLengthOne: Vector): number {
  return stored.reduce((sum, value, index) => sum + value * ofLengthOne[index], 0) / Math.hypot(...stored);
}
