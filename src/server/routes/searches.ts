import type { LateJson } from '../http/reply.js';
import { type Route, route } from '../http/route.js';
import { serverLimits } from '../options.js';
import { schemas } from '../qdrant/schemas.js';
import { answerGroups, answerQueries } from '../query/batch.js';
import type { GroupsBody } from '../query/groups.js';
import { type OlderBody, olderForms } from '../query/older-forms.js';
import type { QueryBody } from '../query/read-query.js';
import { Refusal } from '../refusal.js';

/** One way to ask for points. It has a route for one search, one for a batch, and perhaps one for groups. */
interface Form {
  name: 'query' | keyof typeof olderForms;
  summary: string;
  asQuery(body: OlderBody): QueryBody;
  show(points: LateJson[]): unknown;
}

function checkBatch<Body>(searches: Body[]): Body[] {
  const { batchSearches } = serverLimits;
  if (searches.length <= batchSearches) return searches;
  throw new Refusal('too_large', `A batch takes at most ${batchSearches} searches, not ${searches.length}. Split it.`);
}

function routesOf({ name, summary, asQuery, show }: Form): Route[] {
  const path = `/collections/:name/points/${name}`;
  const { one, batch, groups } = schemas.searches[name];
  const routes = [
    route<OlderBody>({
      id: `${name}_points`,
      method: 'POST',
      path,
      summary,
      access: 'read',
      body: one,
      handle: async (call, service) => show((await answerQueries(call, [asQuery(call.body)], service))[0]),
    }),
    route<{ searches: OlderBody[] }>({
      id: `${name}_batch_points`,
      method: 'POST',
      path: `${path}/batch`,
      summary: `${summary}, several times`,
      access: 'read',
      body: batch,
      handle: async (call, service) =>
        (await answerQueries(call, checkBatch(call.body.searches).map(asQuery), service)).map(show),
    }),
    route<GroupsBody>({
      id: `${name}_point_groups`,
      method: 'POST',
      path: `${path}/groups`,
      summary: `${summary}, in groups by a payload key`,
      access: 'read',
      body: groups,
      handle: async (call, service) => ({
        groups: await answerGroups(call, { ...call.body, ...asQuery(call.body) }, service),
      }),
    }),
  ];
  // Qdrant has no groups of discoveries.
  return name === 'discover' ? routes.slice(0, 2) : routes;
}

const bare: Form['show'] = (points) => points;

const forms: Form[] = [
  {
    name: 'query',
    summary: 'Find points by any kind of query',
    asQuery: (body) => body,
    show: (points) => ({ points }),
  },
  { name: 'search', summary: 'Find the nearest points', asQuery: olderForms.search, show: bare },
  { name: 'recommend', summary: 'Find points like some and unlike others', asQuery: olderForms.recommend, show: bare },
  { name: 'discover', summary: 'Find points on the right side of pairs', asQuery: olderForms.discover, show: bare },
];

export const searchRoutes = forms.flatMap(routesOf);
