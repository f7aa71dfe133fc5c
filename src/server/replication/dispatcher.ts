/**
 * Decides which server runs a request, once it has been admitted.
 *
 * A write runs on the writer. A read runs here, after this server has caught up with what has been acknowledged. If it
 * cannot do that quickly, the writer is asked. If that fails too, the read is answered from what is here, and says so.
 */

import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Standby } from '../../cluster/join.js';
import type { Member } from '../../cluster/member.js';
import { type Message, PeerFailure } from '../../cluster/peer-link.js';
import { OnyxError } from '../../index.js';
import { receiveBody } from '../body/receive.js';
import { startHeartbeat } from '../http/heartbeat.js';
import type { RequestQueue } from '../http/queue.js';
import type { Route, Service } from '../http/route.js';
import { Refusal } from '../refusal.js';
import { insistsOnFresh, isWrite, staleHeader } from './consistency.js';
import type { FreshView } from './fresh-view.js';
import { Patience } from './patience.js';
import { type Answered, type Asked, declined, isRelayed, messageOf, runHere } from './relay.js';

/** Beyond the lease, how long a write waits for there to be a writer. */
const electionMilliseconds = 5000;

export interface Policy {
  isReadOnly: boolean;
  /** Whether a read skips catching up, unless it asks for `consistency`. */
  allowsStaleReads: boolean;
  leaseSeconds: number;
}

export interface DispatcherParts {
  app: FastifyInstance;
  service: Service;
  queue: RequestQueue;
  standby: Standby;
  view: FreshView;
  /** Absent without etcd. */
  member: Member | undefined;
}

function nameIn(request: FastifyRequest): string | undefined {
  return (request.params as { name?: string }).name;
}

export class Dispatcher {
  readonly #parts: DispatcherParts;
  readonly #policy: Policy;
  readonly #catchUps = new Patience(250);
  readonly #relays = new Patience(1000);

  constructor(parts: DispatcherParts, policy: Policy) {
    this.#parts = parts;
    this.#policy = policy;
  }

  /** A hook. It sends the reply itself unless the request is to go on here. */
  async dispatch(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply | undefined> {
    const { route } = request.routeOptions.config;
    if (!route || route.plain || route.isLocal) return undefined;
    const answer = await (isWrite(route) ? this.#write(request, reply, route) : this.#read(request, reply, route));
    return (
      answer &&
      reply
        .code(answer.head.status ?? 500)
        .headers(answer.head.headers ?? {})
        .send(answer.body)
    );
  }

  /** For another server's request. */
  async answer(message: Message<Asked>): Promise<Message<Answered>> {
    const { app, member, service } = this.#parts;
    return member?.isWriter && service.phase !== 'closing' ? runHere(app, message) : declined(message);
  }

  async #write(request: FastifyRequest, reply: FastifyReply, route: Route): Promise<Message<Answered> | undefined> {
    const { member, view } = this.#parts;
    if (!member || this.#policy.isReadOnly) {
      throw new Refusal('read_only', 'Forbidden: this server was started with --read-only. Send writes to the writer.');
    }
    if ((member.isWriter || isRelayed(request)) && (await this.#mayWriteHere(request, member))) return undefined;
    const message = await this.#receive(request, route);
    const heartbeat = startHeartbeat(route, reply);
    const answer = await this.#toWriter(member, message).finally(() => clearInterval(heartbeat));
    // Whatever the answer was, since that can be a secret.
    if (this.#policy.allowsStaleReads) await view.catchUp(nameIn(request)).catch(() => undefined);
    return answer;
  }

  /** Some writes answer without a commit, as when there is nothing to drop. A deposed writer must not answer those. */
  async #mayWriteHere(request: FastifyRequest, member: Member): Promise<boolean> {
    try {
      await this.#catchUp(nameIn(request), true);
      return true;
    } catch (error) {
      if (!(error instanceof OnyxError && ['IO', 'LOCKED'].includes(error.code))) throw error;
      if (error.code === 'IO' || isRelayed(request)) {
        throw new Refusal('no_writer', `Nothing was written. ${error.message}`, error.code);
      }
      await member.nextChange();
      return false;
    }
  }

  /** A write is sent again only if it has certainly not been run. */
  async #toWriter(member: Member, message: Message<Asked>): Promise<Message<Answered>> {
    const deadline = performance.now() + 1000 * this.#policy.leaseSeconds + electionMilliseconds;
    while (performance.now() < deadline && this.#parts.service.phase !== 'closing') {
      const answer = await (member.isWriter ? this.answer(message) : member.peer?.send<Answered>(message))?.catch(
        (error) => {
          if (!(error instanceof PeerFailure)) throw error;
          if (error.wasSent)
            throw new Refusal('writer_lost', 'The writer was lost. This write may have been made or not.');
        },
      );
      if (answer?.head.status) return answer;
      await member.nextChange();
    }
    throw new Refusal('no_writer', 'No writer can be reached, so nothing was written. Try again shortly.');
  }

  async #read(request: FastifyRequest, reply: FastifyReply, route: Route): Promise<Message<Answered> | undefined> {
    const { app, member } = this.#parts;
    const insists = insistsOnFresh(request);
    if (this.#policy.allowsStaleReads && !insists) return undefined;
    const name = nameIn(request);
    const catchUp = (): Promise<true> => this.#catchUp(name, false).then(() => true);
    if (await this.#catchUps.attempt(name, catchUp)) return undefined;
    const peer = isRelayed(request) || route.isStream ? undefined : member?.peer;
    if (peer) {
      const message = await this.#receive(request, route);
      const answer = await this.#relays.attempt(peer, () => peer.send<Answered>(message));
      return answer?.head.status ? answer : runHere(app, message);
    }
    if (!insists) return void reply.header(staleHeader, 'true');
    await catchUp().catch((error) => {
      throw new Refusal(
        'behind',
        `This server cannot tell that it has every write (${error.code}). Try again shortly.`,
      );
    });
    return undefined;
  }

  /** The writer has every write by itself, but only etcd can tell that it still is the writer. */
  async #catchUp(name: string | undefined, asWriter: boolean): Promise<void> {
    const { standby, member, view } = this.#parts;
    await Promise.all([view.catchUp(name), (asWriter || !standby.isFollowing) && member?.confirm()]);
  }

  async #receive(request: FastifyRequest, route: Route): Promise<Message<Asked>> {
    const { queue, service } = this.#parts;
    const body = await receiveBody(request.raw, service.options.maxBodyBytes, (bytes) => queue.hold(request, bytes));
    queue.place(request);
    return messageOf(request, route, body);
  }
}
