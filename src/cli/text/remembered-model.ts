/** Where a collection keeps its model: in `properties.embedding`, which is encrypted. */
import type { Metadata, Settings } from '../../index.js';

interface Remembered {
  /** A name on the hub, or a folder's absolute path. */
  model: string;
  /** The first values of its vector for one fixed sentence. */
  fingerprint: number[];
}

export function rememberedModel({ properties }: Settings): Remembered | undefined {
  const embedding = properties.embedding as Partial<Remembered> | undefined;
  // A program may have used the key for a note of its own, such as the name of a service's model.
  return typeof embedding?.model === 'string' && Array.isArray(embedding.fingerprint)
    ? (embedding as Remembered)
    : undefined;
}

/** New `properties` replace all the old ones. The model is not the user's own entry, so it is carried over. */
export function keepingModel(properties: Metadata, settings: Settings): Metadata {
  const embedding = rememberedModel(settings);
  return embedding ? { embedding, ...properties } : properties;
}
