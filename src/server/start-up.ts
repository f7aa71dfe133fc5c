/**
 * Makes the server ready. Collections load when they are used, unless `preload` asks for all of them first. They then load
 * one at a time, in a random order, since that of their names is a secret. One that a request asks for starts at once, and
 * no other starts until it is ready.
 */

import { OnyxError } from '../index.js';
import { shuffled } from '../shuffled.js';
import type { Service } from './http/route.js';

async function load(name: string, { database, monitor }: Service): Promise<boolean> {
  try {
    await (await database.collection(name)).count();
    return true;
  } catch (error) {
    const code = error instanceof OnyxError ? error.code : undefined;
    if (code !== 'NOT_FOUND') monitor.log.error({ code }, 'cannot load a collection');
    return code === 'NOT_FOUND';
  }
}

/** One that fails does not stop the rest. */
export async function loadCollections(service: Service): Promise<void> {
  const { database, collections, monitor, options } = service;
  const waiting = new Set(shuffled(options.preload ? await database.listCollections() : []));
  const loading = new Set<Promise<void>>();
  let failed = 0;
  const start = (name: string): void => {
    if (!waiting.delete(name)) return;
    const work = load(name, service).then((isLoaded) => {
      failed += Number(!isLoaded);
      loading.delete(work);
    });
    loading.add(work);
  };
  collections.onFirstUse = start;
  // Were the aliases read only when a name is not found, that read would show the host that one was not.
  await collections.aliases.all().catch(() => undefined);
  while (loading.size > 0 || (waiting.size > 0 && service.phase !== 'closing')) {
    if (loading.size === 0) start(waiting.keys().next().value as string);
    await Promise.all(loading);
  }
  collections.onFirstUse = undefined;
  if (service.phase === 'closing') return;
  service.phase = 'ready';
  monitor.watch('onyx_failed_loads', 'Collections that could not be loaded at start-up.', () => failed);
  monitor.log.info({ failed }, 'ready');
}
