// Release 1.0, from a checkout of its own. It has the graph alone, and pads every record to the size of the longest.
import { K } from '../data/prepared-set.js';
import { streamTexts } from '../data/records.js';
import { ID_ONLY_BYTES } from '../ours/database.js';
import { importCollection, openCollection } from './collection.js';
import { type Library, libraryOf } from './library.js';
import { ladder, type Place, type SearchEffort, type System } from './system.js';

const BEAM = 16;
const MOST_WALKED = 1500;
const RERANKS = [K, 11, 12, 14, 16, 20, 26, 36, 52, 80];

async function longestRecord(onyx: Library, { set }: Place): Promise<number> {
  if (!set.text) return ID_ONLY_BYTES;
  let longest = 0;
  for await (const text of streamTexts(set.text.path, set.count)) {
    longest = Math.max(longest, onyx.recordBytes({ id: set.count, text }));
  }
  return longest;
}

/** With no nodes beyond those that it reranks, it goes by its scan alone, which is its cheapest way. */
function effortOf(moreNodes: number, rerank: number): SearchEffort {
  return {
    candidates: rerank + moreNodes,
    rerank,
    beam: moreNodes === 0 ? rerank : Math.min(BEAM, rerank + moreNodes),
  };
}

export const release: System = {
  storesText: true,
  async build(place) {
    const onyx = await libraryOf('release-1.0', place);
    const { dimensions, metric } = place.set;
    return importCollection(onyx, place, { dimensions, metric, maxRecordBytes: await longestRecord(onyx, place) });
  },
  open: async (place) => openCollection(await libraryOf('release-1.0', place), place),
  tuning: { dials: () => ({ breadths: [0, ...ladder(4, MOST_WALKED)], depths: RERANKS, effortOf }) },
};
