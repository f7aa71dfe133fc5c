import { type Database, OnyxError } from '../../index.js';
import { checkAgreement } from '../import-settings.js';
import type { GivenSettings } from '../options/settings.js';
import { loadModel, modelOf, rememberModel, textSettings } from '../text/model.js';
import { isForWordsAlone } from '../text/words-alone.js';
import type { Memory } from './tools.js';

/** The collection behind the tools, which is created if need be. With no model it is searched by keywords alone. */
export async function openMemory(
  database: Database,
  name: string,
  given: GivenSettings,
  modelName: string | undefined,
): Promise<Memory> {
  if (!(await database.listCollections()).includes(name)) {
    const model = modelName === undefined ? undefined : await loadModel(modelName);
    const collection = await database.createCollection(name, textSettings(given, model));
    return { collection, embed: model?.embed, hasTextIndex: true };
  }
  const collection = await database.collection(name);
  const { settings } = await collection.info();
  checkAgreement(name, settings, given);
  const model = await modelOf(collection, modelName);
  const hasTextIndex = Boolean(settings.textIndex);
  if (model) await rememberModel(collection, model);
  else if (!isForWordsAlone(settings)) {
    const remedy = 'Name the one that made them with --embed, or choose another --collection.';
    throw new OnyxError('INVALID_ARGUMENT', `"${name}" has vectors, but no model to make more. ${remedy}`);
  }
  return { collection, embed: model?.embed, hasTextIndex };
}
