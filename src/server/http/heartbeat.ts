import type { FastifyReply } from 'fastify';
import { serverLimits } from '../options.js';
import type { Route } from './route.js';

/** Tells the client of a slow route that the work goes on. The caller clears the interval when that ends. */
export function startHeartbeat({ slow }: Route, reply: FastifyReply): NodeJS.Timeout | undefined {
  return slow ? setInterval(() => reply.raw.writeProcessing(), serverLimits.heartbeatMilliseconds) : undefined;
}
