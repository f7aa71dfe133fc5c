// Asks a system a set's queries, and checks what comes back.
import { loadQuestions, loadTextLengths, type PreparedSet } from '../data/prepared-set.js';
import { tenantOf, tenantQuestions } from '../data/tenants.js';
import type { Searcher, System } from '../systems/system.js';
import { type CountHits, hitsAmong, RecallMeter } from './frontier.js';

/** A meter that also throws at a hit without its text, so that no system can win by fetching less. */
export function recallMeter(set: PreparedSet, system: System, searcher: Searcher, isFiltered: boolean): RecallMeter {
  const { queries, truth } = isFiltered ? tenantQuestions(set) : loadQuestions(set);
  const lengths = set.text && system.storesText ? loadTextLengths(set) : undefined;
  const countHits: CountHits = async (number, effort) => {
    const found = await searcher.search(queries[number], effort, isFiltered ? tenantOf(number) : undefined);
    const wrong = found.find(({ row, text }) => text?.length !== lengths?.[row]);
    if (wrong) throw new Error(`Row ${wrong.row} of ${set.name} came back without its text, or with another's.`);
    return hitsAmong(
      found.map(({ row }) => row),
      truth[number],
    );
  };
  return new RecallMeter(countHits, queries.length);
}
