import { messageType } from '../calls/message.js';
import type { Route } from './route.js';

const envelope = {
  type: 'object',
  required: ['result', 'status', 'time'],
  properties: {
    result: { description: "As Qdrant 1.18 gives it; under /onyx, as the library's call of that name returns it." },
    status: { const: 'ok' },
    time: { type: 'number', description: 'Seconds spent.' },
    warnings: { type: 'array', items: { type: 'string' }, description: 'What was ignored in the request, if any.' },
  },
};

const failure = {
  type: 'object',
  required: ['status', 'time'],
  properties: {
    status: {
      type: 'object',
      required: ['error', 'code'],
      properties: { error: { type: 'string' }, code: { type: 'string', description: 'An OnyxError code.' } },
    },
    time: { type: 'number' },
  },
};

const needs: Record<Route['access'], string> = {
  open: 'Needs no key.',
  any: 'Takes either key, or any token.',
  read: 'Takes either key, or a token that may read.',
  write: 'Needs the full key, or a token that may write points.',
  index: 'Needs the full key, or a token with rw.',
  manage: 'Needs the full key, or a token with m.',
};

function jsonOf(schema: object): object {
  return { 'application/json': { schema } };
}

function describeOperation({ id, summary, path, access, body, plain, isBinary }: Route): object {
  const names = [...path.matchAll(/:(\w+)/g)].map(([, name]) => name);
  const type = isBinary ? messageType : plain?.split(';')[0];
  const content = type ? { [type]: {} } : jsonOf({ $ref: '#/components/schemas/Envelope' });
  return {
    operationId: id,
    summary,
    description: needs[access],
    security: access === 'open' ? [] : [{ apiKey: [] }, { bearer: [] }],
    parameters: names.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
    requestBody: isBinary ? { required: true, content } : body && { required: true, content: jsonOf(body) },
    responses: {
      200: { description: 'Done.', content },
      default: { description: 'Refused or failed.', content: jsonOf({ $ref: '#/components/schemas/Failure' }) },
    },
  };
}

/** The OpenAPI description of the routes, with the very schemas that check their bodies. */
export function describeApi(routes: readonly Route[], version: string): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: describeOperation(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Onyx', version, description: "Qdrant's REST API, and Onyx's own routes under /onyx." },
    paths,
    components: {
      schemas: { Envelope: envelope, Failure: failure },
      securitySchemes: {
        apiKey: { type: 'apiKey', in: 'header', name: 'api-key' },
        bearer: { type: 'http', scheme: 'bearer' },
      },
    },
  };
}
