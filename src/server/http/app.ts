/**
 * The HTTP application. A request passes through these, in order:
 * 1. Admission, from its headers alone: its key, its declared size, and room in the queue.
 * 2. Its body is received, parsed, and checked against the route's schema.
 * 3. The route runs, and its result is sent in Qdrant's envelope.
 *
 * Whatever is thrown on the way becomes a `Refusal`, and every reply is counted by the monitor.
 */

import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { AccessControl } from '../access/access.js';
import type { Grant } from '../access/grant.js';
import { warningsFor } from '../body/ignored-fields.js';
import { parseBody } from '../body/parse.js';
import { receiveBody } from '../body/receive.js';
import type { BinaryReply } from '../calls/answer.js';
import { messageType } from '../calls/message.js';
import { serverLimits } from '../options.js';
import { normalizeBody } from '../qdrant/schemas.js';
import { bodyTooLarge, Refusal, toRefusal } from '../refusal.js';
import { routes } from '../routes/index.js';
import { refuseUnknownRoute } from '../routes/unknown.js';
import { inTurns } from '../turns.js';
import { startHeartbeat } from './heartbeat.js';
import type { RequestQueue } from './queue.js';
import { replyBody } from './reply.js';
import type { Call, Route, Service } from './route.js';

declare module 'fastify' {
  interface FastifyRequest {
    startedAt: number;
    refusal: Refusal | undefined;
    grant: Grant;
  }
  interface FastifyContextConfig {
    route?: Route;
  }
}

const jsonType = 'application/json; charset=utf-8';

export function createApp(service: Service, queue: RequestQueue): FastifyInstance {
  const app = createFastify(service);
  app.decorateRequest('startedAt', 0);
  app.decorateRequest('refusal', undefined);
  app.decorateRequest('grant');
  addAdmission(app, service, queue);
  service.replication?.attach(app, service, queue);
  addBodyParser(app, service, queue);
  app.setErrorHandler((error, request, reply) => sendRefusal(error, request, reply, service));
  app.setNotFoundHandler(async (request) => refuseUnknownRoute(request.method, request.url));
  app.addHook('preClose', async () => service.sessions.endAll());
  for (const route of routes) addRoute(app, route, service);
  return app;
}

function createFastify(service: Service): FastifyInstance {
  const { options, monitor } = service;
  const app = Fastify({
    ...(options.tls && { https: options.tls }),
    // Fastify's own log lines quote paths and error messages, which hold user data.
    logger: false,
    requestTimeout: serverLimits.receiveMilliseconds,
    return503OnClosing: false,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 16_384 },
    // Each of these defaults would change what the user sent.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, useDefaults: false, allowUnionTypes: true } },
    // These arise before routing, so no hook runs for them.
    frameworkErrors: (error, request, reply) => {
      request.startedAt = performance.now();
      sendRefusal(error, request, reply, service);
      monitor.record({ route: 'unknown', seconds: 0, refusal: request.refusal });
    },
  });
  app.server.on('clientError', (error: NodeJS.ErrnoException) => {
    if (error.code === 'ECONNRESET') return;
    monitor.record({ route: 'unknown', seconds: 0, refusal: new Refusal('malformed', 'Not HTTP.') });
  });
  return app;
}

function addAdmission(app: FastifyInstance, service: Service, queue: RequestQueue): void {
  const accessControl = new AccessControl(service.options, service.collections);
  app.addHook('onRequest', async (request) => {
    request.startedAt = performance.now();
    const { route } = request.routeOptions.config;
    const { name } = request.params as { name?: string };
    request.grant = await accessControl.check(request.headers, route?.access ?? 'any', name);
    if (!route?.plain) {
      if (service.phase === 'closing') throw new Refusal('closing', 'The server is shutting down.');
      const bodyBytes = Number(request.headers['content-length'] ?? 0);
      // Refused here, the connection stays open, so a client that is still sending gets the reason and not a reset.
      if (bodyBytes > service.options.maxBodyBytes) throw bodyTooLarge(service.options.maxBodyBytes);
      queue.enter(request);
    }
  });
  app.addHook('preValidation', (request, _reply, done) => {
    // A request with a body was given its place before that was parsed.
    queue.place(request);
    done();
  });
  app.addHook('onSend', (request, reply, payload, done) => {
    if (payload instanceof Readable) payload.once('close', () => queue.leave(request));
    else queue.leave(request);
    if (service.phase === 'closing') reply.header('connection', 'close');
    const route = request.routeOptions.config.route?.id ?? 'unknown';
    service.monitor.record({ route, seconds: secondsOf(request), refusal: request.refusal });
    done(null, payload);
  });
}

/** Only JSON and Onyx's own messages are read. A page's form can send the other types without the browser asking us first. */
function addBodyParser(app: FastifyInstance, { options }: Service, queue: RequestQueue): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', async (request: FastifyRequest, stream: IncomingMessage) => {
    const bytes = await receiveBody(stream, options.maxBodyBytes, (received) => queue.hold(request, received));
    if ((request.headers['content-encoding'] ?? 'identity') !== 'identity') {
      throw new Refusal('not_json', 'Onyx does not support Content-Encoding. Send the body uncompressed.');
    }
    queue.place(request);
    const body = bytes.length === 0 ? undefined : await inTurns(parseBody(bytes));
    normalizeBody(body);
    return body;
  });
  app.addContentTypeParser(messageType, async (request: FastifyRequest, stream: IncomingMessage) => {
    const bytes = await receiveBody(stream, options.maxBodyBytes, (received) => queue.hold(request, received));
    if (request.routeOptions.config.route?.isBinary || request.is404) return bytes;
    throw new Refusal('not_json', 'Send the body as Content-Type: application/json.');
  });
}

function addRoute(app: FastifyInstance, route: Route, service: Service): void {
  app.route({
    method: route.method,
    url: route.path,
    config: { route },
    schema: route.body && { body: route.body },
    handler: async (request, reply) => {
      const heartbeat = startHeartbeat(route, reply);
      try {
        await service.check?.(route.id);
        const run = (): Promise<Buffer | Readable> =>
          (route.isBinary ? answerInBinary : answer)(route, request, reply, service);
        if (!route.plain)
          return await (service.around?.({ route, request, reply }, run) ?? service.database.pace?.(run) ?? run());
        const result = await route.handle(request as unknown as Call<never>, service);
        reply.type(route.plain);
        return result;
      } finally {
        clearInterval(heartbeat);
      }
    },
  });
}

/** Runs a route, and puts its result in Qdrant's envelope. */
async function answer(
  route: Route,
  request: FastifyRequest,
  reply: FastifyReply,
  service: Service,
): Promise<Buffer | Readable> {
  const { monitor } = service;
  const warnings = await inTurns(warningsFor(request.body, route.body, request.query as object));
  // This comes first. If only a success were logged, the log would show whether a point exists.
  if (warnings.length > 0) monitor.recordIgnoredField(route.id);
  const result = await route.handle(request as unknown as Call<never>, service);
  const body = await replyBody({
    result,
    status: 'ok',
    time: secondsOf(request),
    ...(warnings.length > 0 && { warnings }),
  });
  reply.type(jsonType);
  return body instanceof Readable ? asStream(body, reply, service) : body;
}

async function answerInBinary(
  route: Route,
  request: FastifyRequest,
  reply: FastifyReply,
  service: Service,
): Promise<Buffer | Readable> {
  const { length, chunks } = (await route.handle(request as unknown as Call<never>, service)) as BinaryReply;
  reply.type(messageType);
  if (length !== undefined) reply.header('content-length', length);
  return asStream(Readable.from(chunks, { highWaterMark: 1 }), reply, service);
}

function asStream(body: Readable, reply: FastifyReply, { monitor }: Service): Buffer | Readable {
  // Fastify would report a stream to a client that has hung up as a failure of ours.
  if (reply.request.socket.destroyed) return Buffer.alloc(0);
  body.on('error', (error) => monitor.recordBug(error));
  // A client that stops reading would keep its points in memory, and its place in the queue.
  reply.raw.setTimeout(serverLimits.replyStallMilliseconds, () => reply.raw.destroy());
  return body;
}

function sendRefusal(error: unknown, request: FastifyRequest, reply: FastifyReply, service: Service): void {
  const refusal = toRefusal(error);
  if (refusal.reason === 'internal') service.monitor.recordBug(error);
  request.refusal = refusal;
  if (refusal.status === 503) reply.header('retry-after', '1');
  if (refusal.status === 401) reply.header('www-authenticate', 'Bearer');
  reply.code(refusal.status).type(jsonType).header('x-content-type-options', 'nosniff');
  reply.send(JSON.stringify({ status: { error: refusal.message, code: refusal.code }, time: secondsOf(request) }));
}

function secondsOf(request: FastifyRequest): number {
  return Math.round((performance.now() - request.startedAt) * 1000) / 1e6;
}
