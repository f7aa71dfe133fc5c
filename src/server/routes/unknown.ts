import { Refusal, unsupported } from '../refusal.js';

/** The rest of Qdrant's API, by path, with a collection's prefix taken off. */
const lackedRoutes: [path: RegExp, feature: string, remedy?: string][] = [
  [/^(\/shards\/[^/]+)?\/snapshots?\b/, 'snapshots', 'Use onyx backup --url.'],
  [/^\/(cluster|shards)\b/, "Qdrant's routes for clusters and shards", 'Shards are set up with onyx route.'],
  [/^\/(telemetry|issues|optimizations)\b/, 'telemetry, issues and optimizations', 'Read /metrics.'],
  [/^\/vectors\//, 'adding or removing named vectors'],
  [/^\/points\/search\/matrix\b/, 'the distance matrix'],
];

export function refuseUnknownRoute(method: string, url: string): never {
  const [path] = url.split('?');
  const rest = path.replace(/^\/collections\/[^/]+/, '');
  const lacked = lackedRoutes.find(([pattern]) => pattern.test(rest));
  if (lacked) throw unsupported(lacked[1], lacked[2]);
  throw new Refusal('not_found', `Not found: there is no route ${method} ${path}. /openapi.json lists them.`);
}
