import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Database } from '../../index.js';
import type { Access } from '../access/access.js';
import type { Grant } from '../access/grant.js';
import type { Sessions } from '../calls/sessions.js';
import type { ServedCollections } from '../collections/served-collections.js';
import type { Monitor } from '../monitoring/monitor.js';
import type { ServerOptions } from '../options.js';
import type { Replication } from '../replication/replication.js';

/** What all routes share. */
export interface Service {
  database: Database;
  collections: ServedCollections;
  monitor: Monitor;
  options: ServerOptions;
  /** Set if other processes have the database open too. */
  replication?: Replication;
  sessions: Sessions;
  /** A router's say on a request, by its route's id, before that runs. It throws to refuse. */
  check?(routeId: string): Promise<void>;
  /** A router runs each route inside this. */
  around?<Result>(exchange: Exchange, work: () => Promise<Result>): Promise<Result>;
  /** `loading` until the aliases have been read, and under `preload` until each collection has loaded or failed to. */
  phase: 'loading' | 'ready' | 'closing';
}

export interface Exchange {
  route: Route;
  request: FastifyRequest;
  reply: FastifyReply;
}

export interface Call<Body> {
  /** The parts of the path. Each route has only those that its own path names. */
  params: { name: string; id: string; field: string };
  body: Body;
  /** It has been checked against the route's `access`. A route that reaches other collections checks those itself. */
  grant: Grant;
}

/** One operation. The router, the validator, the metrics and the OpenAPI description are all made from these. */
export interface Route<Body = never> {
  /** A fixed name: OpenAPI's operation id, and the label in logs and metrics. */
  id: string;
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  access: Access;
  /** The JSON Schema of the body, if there is one. */
  body?: object;
  /** Set for a route about the server itself: it answers in this type, with no envelope, even when the queue is full. */
  plain?: string;
  /** Set for a route that each server answers for itself, without catching up. */
  isLocal?: boolean;
  /** Set for a route whose body and reply are messages of calls/message.ts. Its result is a `BinaryReply`. */
  isBinary?: boolean;
  /** Set if the reply may be too long to hold in memory. */
  isStream?: boolean;
  /** Set for work that may outlast a client's patience with a silent connection. */
  slow?: boolean;
  handle(call: Call<Body>, service: Service): unknown;
}

export function route<Body = unknown>(definition: Route<Body>): Route {
  return definition;
}
