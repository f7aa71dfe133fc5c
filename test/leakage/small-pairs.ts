import { SimulatedDisk } from '../durability/simulated-disk.js';
import { openOn } from '../durability/world.js';
import { seededRandom } from '../support/fixtures.js';
import { hostView } from './host.js';

const directory = '/world';

/**
 * What the host sees of `run` in worlds 0 and 1, for pairs that make their own collections. Those are small and lie on a
 * simulated disk, so they cost little. `open` takes more options.
 */
export async function smallViews(run) {
  const views = [];
  for (const world of [0, 1]) {
    const [disk, events] = [new SimulatedDisk(seededRandom(world)), []];
    const onIo = (event) => events.push(event);
    const open = (options = {}) => openOn(disk, { directory, onIo, parameters: { smallLimit: 4096 }, ...options });
    await run({ world, open });
    views.push(hostView(events, directory));
  }
  return views;
}
