/**
 * A server that shares its database with others: a replica, which under etcd may also be elected the writer.
 */

import { hostname } from 'node:os';
import type { FastifyInstance } from 'fastify';
import { join, openStandby, type Standby } from '../../cluster/join.js';
import type { Member, MemberEvent } from '../../cluster/member.js';
import { PeerListener } from '../../cluster/peer-link.js';
import { type Database, OnyxError, type OpenOptions } from '../../index.js';
import type { RequestQueue } from '../http/queue.js';
import type { Service } from '../http/route.js';
import { listeningHost } from '../options.js';
import { type ClusterOptions, defaultLeaseSeconds } from './cluster-options.js';
import { Dispatcher } from './dispatcher.js';
import { FreshView } from './fresh-view.js';
import type { Answered, Asked } from './relay.js';

/** Waiting does not mend these, and another server may be better off. */
const lastingCodes = ['WRONG_KEY', 'ROLLED_BACK', 'CORRUPT', 'UNSUPPORTED_VERSION'];

export class Replication {
  #view: FreshView | undefined;
  #listener: PeerListener<Asked, Answered> | undefined;
  #dispatcher: Dispatcher | undefined;

  private constructor(
    private readonly joined: { standby: Standby; member?: Member; leave(): Promise<void> },
    private readonly isReadOnly: boolean,
    private readonly cluster: ClusterOptions | undefined,
  ) {}

  static async open(location: string, options: OpenOptions, cluster: ClusterOptions | undefined): Promise<Replication> {
    if (!cluster) {
      const standby = await openStandby(location, { ...options, create: false });
      return new Replication({ standby, leave: () => standby.close() }, true, undefined);
    }
    const { etcd, leaseSeconds = defaultLeaseSeconds } = cluster;
    return new Replication(await join(location, options, { etcd, leaseSeconds }), options.readOnly === true, cluster);
  }

  get database(): Database {
    return this.joined.standby.database;
  }

  /** The code of what keeps this server from following, unless that may pass by itself. */
  get lastingFailure(): string | undefined {
    const codes = this.joined.standby.failures.map((error) => (error instanceof OnyxError ? error.code : ''));
    return codes.find((code) => lastingCodes.includes(code));
  }

  describe(): { role: 'writer' | 'replica'; term: string | null; lagSeconds: number } {
    const { standby, member } = this.joined;
    const lagSeconds = standby.isFollowing ? Math.round(1000 * standby.lagSeconds) / 1000 : 0;
    return { role: member?.isWriter ? 'writer' : 'replica', term: member?.termNumber ?? null, lagSeconds };
  }

  /** Comes after the hook that admits requests. */
  attach(app: FastifyInstance, service: Service, queue: RequestQueue): void {
    const { standby, member } = this.joined;
    const { staleReads = !this.cluster, leaseSeconds = defaultLeaseSeconds } = this.cluster ?? {};
    const view = new FreshView(standby, service);
    const policy = { isReadOnly: this.isReadOnly, allowsStaleReads: staleReads, leaseSeconds };
    const dispatcher = new Dispatcher({ app, service, queue, standby, view, member }, policy);
    [this.#view, this.#dispatcher] = [view, dispatcher];
    app.addHook('onRequest', (request, reply) => dispatcher.dispatch(request, reply));
    app.addHook('onError', async (_request, _reply, error) => {
      if (error.code === 'LOCKED') void standby.checkLock();
    });
    const { monitor } = service;
    monitor.watch('onyx_writer', 'Whether this server is the elected writer.', () => Number(member?.isWriter ?? false));
    monitor.watch('onyx_replica_lag_seconds', 'Older writes are all visible here.', () => this.describe().lagSeconds);
  }

  /** Comes once the server listens. */
  async start(service: Service): Promise<void> {
    const [{ member }, dispatcher] = [this.joined, this.#dispatcher];
    if (!member || !dispatcher || this.isReadOnly) return member?.start();
    const host = listeningHost(service.options);
    const { peerPort = 0, advertise = ['0.0.0.0', '::'].includes(host) ? hostname() : host } = this.cluster ?? {};
    this.#listener = new PeerListener(member.linkKey, (message) => dispatcher.answer(message));
    const address = { host: advertise, port: await this.#listener.listen(host, peerPort) };
    const report = (event: MemberEvent, error?: unknown): void => {
      // Another writer may come between, so a router's lock must not hold into a later term.
      if (event === 'stopped being the writer') service.sessions.endAll();
      if (error === undefined) service.monitor.log.info({ term: member.termNumber }, event);
      else if (error instanceof OnyxError) service.monitor.log.error({ code: error.code }, event);
      else service.monitor.recordBug(error);
    };
    member.start({ address, isLoaded: () => service.phase === 'ready', report });
  }

  /** Comes after the server has drained. It closes the database, and then lets the next writer in. */
  async close(): Promise<void> {
    this.#view?.close();
    await this.joined.leave().finally(() => this.#listener?.close());
  }
}
