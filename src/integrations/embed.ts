/**
 * `onyx-ann/embed`: a sentence model that runs in this process, so that no embedding service sees the text. The work is
 * done by Transformers.js, which is too large to be a dependency and is loaded only when a model is asked for.
 */
import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { OnyxError } from '../index.js';

/** Turns texts into vectors of length 1, one for each text and in their order. */
export type Embedder = (texts: readonly string[]) => Promise<Float32Array[]>;

/** As much of Transformers.js as is used here. Its own types would have to be installed to compile Onyx. */
interface Transformers {
  pipeline(task: 'feature-extraction', model: string, options: object): Promise<Extractor>;
}
type Extractor = (text: string, options: object) => Promise<{ data: ArrayLike<number> }>;

const peer = '@huggingface/transformers';

/**
 * Loads a sentence model in ONNX form. `model` is a folder, or else a name on the Hugging Face hub, such as
 * `Xenova/all-MiniLM-L6-v2`, which is downloaded on first use. A folder needs no network.
 */
export async function embedder(model: string): Promise<Embedder> {
  if (typeof model !== 'string' || model === '') {
    throw new OnyxError('INVALID_ARGUMENT', 'Name the model: a folder, or a name such as Xenova/all-MiniLM-L6-v2.');
  }
  const extract = await loadExtractor(model);
  return async (texts) => {
    if (!Array.isArray(texts) || !Array.from(texts).every((text) => typeof text === 'string')) {
      throw new OnyxError('INVALID_ARGUMENT', 'An embedder takes a list of strings, such as ["one text"].');
    }
    const vectors: Float32Array[] = [];
    // One at a time: a batch is padded to its longest text, which costs a processor more than batching saves.
    for (const text of [...texts]) {
      const { data } = await extract(text, { pooling: 'mean', normalize: true });
      vectors.push(Float32Array.from(data));
    }
    return vectors;
  };
}

async function loadExtractor(model: string): Promise<Extractor> {
  const isFolder = statSync(model, { throwIfNoEntry: false })?.isDirectory() ?? false;
  if (!isFolder && (isAbsolute(model) || /^[.~]/.test(model))) {
    throw new OnyxError('NOT_FOUND', `There is no folder ${model} to load the model from. Check the path.`);
  }
  const { pipeline } = await loadTransformers();
  try {
    const options = { dtype: 'fp32', local_files_only: isFolder };
    return await pipeline('feature-extraction', isFolder ? resolve(model) : model, options);
  } catch (cause) {
    const reason = (cause instanceof Error ? cause.message : String(cause)).split('\n')[0].replace(/\.$/, '');
    const remedy = isFolder
      ? 'The folder needs config.json, tokenizer.json, tokenizer_config.json and onnx/model.onnx.'
      : 'Check the name and the network, and that the model has ONNX weights; or give a folder.';
    throw new OnyxError('IO', `Cannot load the model ${model}: ${reason}. ${remedy}`, { cause });
  }
}

async function loadTransformers(): Promise<Transformers> {
  // ONNX Runtime would otherwise report on its use to its makers.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  try {
    return await import(peer);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code !== 'ERR_MODULE_NOT_FOUND' || !message.includes(`'${peer}'`)) {
      throw new OnyxError('IO', `Cannot load ${peer}: ${message.split('\n')[0]}. Install it again.`, { cause });
    }
    const remedy = `Run "npm install ${peer}" where Onyx is installed, with -g if Onyx is global.`;
    throw new OnyxError('NOT_FOUND', `Embedding needs a package that is not installed. ${remedy}`, { cause });
  }
}
