import { join } from 'node:path';
import { kept } from '../jobs/kept.js';
import { SYSTEMS, type SystemName } from '../systems/catalogue.js';
import type { Choice, Place } from '../systems/system.js';
import { recallMeter } from './answers.js';
import { frontier } from './frontier.js';

export interface TuneJob {
  name: SystemName;
  place: Place;
  recall: number;
  isFiltered: boolean;
}

/** The ways in which a built system reaches a recall. They are kept with its files, and go when those do. */
export async function findChoices({ name, place, recall, isFiltered }: TuneJob): Promise<Choice[]> {
  const system = await SYSTEMS[name]();
  const { tuning } = system;
  if ('choices' in tuning) return tuning.choices(place, recall);
  return kept(join(place.directory, `choices-${recall}${isFiltered ? '-filtered' : ''}.json`), async () => {
    const searcher = await system.open(place);
    const meter = recallMeter(place.set, system, searcher, isFiltered);
    const choices = await frontier(tuning.dials(place.set), meter, recall);
    await searcher.close();
    return choices;
  });
}
