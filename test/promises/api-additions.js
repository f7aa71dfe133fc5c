// Usage: node api-additions.js RELEASE SCRATCH. Today's types, commands, flags and routes may only add to the release's.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { addCommands, addRoutes, addTypes, Surface } from './surface.js';

const [release, scratch] = process.argv.slice(2);
const root = fileURLToPath(new URL('../..', import.meta.url));

/** What a program that was written against `earlier` would miss in `later`. */
function breaks(earlier, later) {
  const demanded = new Set(earlier.demands.map(String));
  const isNew = (demand) => earlier.offers.has(demand[0]) && !demanded.has(String(demand));
  return [
    ...[...earlier.offers].filter((offer) => !later.offers.has(offer)).map((offer) => `Gone: ${offer}`),
    ...later.demands.filter(isNew).map(([subject, demand]) => `Newly required: ${subject} ${demand}`),
  ];
}

for (const [what, add] of Object.entries({ types: addTypes, flags: addCommands, routes: addRoutes })) {
  const [released, today] = [new Surface(), new Surface()];
  await Promise.all([add(released, release, scratch), add(today, root, scratch)]);
  assert.deepEqual(breaks(released, today), []);
  // The other way round it must find what has been added since, or it sees nothing.
  const added = breaks(today, released).filter((line) => line.startsWith('Gone')).length;
  assert(released.offers.size > 0 && added > 0, `The check of the ${what} is blind.`);
  console.log(`The ${what} only add to the release's: ${released.offers.size} kept, ${added} added.`);
}
