import { createRequire } from 'node:module';
import { describeApi } from '../http/openapi.js';
import { type Route, route } from '../http/route.js';
import { Refusal } from '../refusal.js';
import { adminRoutes } from './admin.js';
import { aliasRoutes } from './aliases.js';
import { callRoutes } from './calls.js';
import { collectionRoutes } from './collections.js';
import { keyRoutes } from './keys.js';
import { readRoutes } from './reads.js';
import { searchRoutes } from './searches.js';
import { writeRoutes } from './writes.js';

/** Clients compare this with their own version. */
const qdrantVersion = '1.18.0';
const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };
const text = 'text/plain; charset=utf-8';

const serviceRoutes = [
  route({
    id: 'root',
    method: 'GET',
    path: '/',
    summary: "The version of Qdrant's API that is spoken",
    access: 'open',
    plain: 'application/json',
    handle: () => ({ title: "Onyx, speaking Qdrant's REST API", version: qdrantVersion }),
  }),
  ...['healthz', 'livez'].map((id) =>
    route({
      id,
      method: 'GET',
      path: `/${id}`,
      summary: 'Whether the process answers',
      access: 'open',
      plain: text,
      handle: () => 'healthz check passed',
    }),
  ),
  route({
    id: 'readyz',
    method: 'GET',
    path: '/readyz',
    summary: 'Whether the server has started, and takes requests',
    access: 'open',
    plain: text,
    handle(_call, { phase, replication }) {
      if (phase !== 'ready') throw new Refusal('not_ready', `The server is ${phase}.`);
      const failure = replication?.lastingFailure;
      if (failure) throw new Refusal('not_ready', `The server cannot follow its writer (${failure}).`);
      return 'all shards are ready';
    },
  }),
  route({
    id: 'cluster',
    method: 'GET',
    path: '/onyx/cluster',
    summary: 'Whether this server is the writer or a replica, and how far it lags',
    access: 'read',
    isLocal: true,
    handle: (_call, { replication }) => replication?.describe() ?? { role: 'writer', term: null, lagSeconds: 0 },
  }),
  route({
    id: 'metrics',
    method: 'GET',
    path: '/metrics',
    summary: 'Prometheus metrics, of public values only',
    access: 'read',
    plain: 'text/plain; version=0.0.4; charset=utf-8',
    handle: (_call, { monitor }) => monitor.metrics(),
  }),
  route({
    id: 'openapi',
    method: 'GET',
    path: '/openapi.json',
    summary: 'This description',
    access: 'any',
    plain: 'application/json',
    handle: () => describeApi(routes, version),
  }),
];

export const routes: readonly Route[] = [
  ...serviceRoutes,
  ...collectionRoutes,
  ...aliasRoutes,
  ...writeRoutes,
  ...readRoutes,
  ...searchRoutes,
  ...adminRoutes,
  ...keyRoutes,
  ...callRoutes,
];
