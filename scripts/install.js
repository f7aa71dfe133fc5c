// The package's install step: keeps the prebuilt addon if it loads here, and otherwise tries to build one.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { addonLoads, compileAddon, isMusl, reportNoAddon, root } from './addon.js';

// On musl the addon also locks files, which the portable back end needs too.
const isWanted = isMusl || process.env.ONYX_BACKEND !== 'portable';

if (isWanted && !addonLoads()) {
  // make would take what was compiled on another system to be up to date.
  rmSync(join(root, 'build'), { recursive: true, force: true });
  const failure = compileAddon();
  if (failure !== undefined) reportNoAddon(failure);
}
