// Prints every file that `import 'onyx-ann'` loads, as a module or through `require`.
import { createRequire, register } from 'node:module';

const hook = 'export function load(url, context, next) { process._rawDebug(url); return next(url, context); }';
register(`data:text/javascript,${encodeURIComponent(hook)}`);
await import('onyx-ann');
for (const path of Object.keys(createRequire(import.meta.url).cache)) console.error(path);
