import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { OnyxError } from '../../src/errors.js';
import { KEY } from '../support/fixtures.js';
import { contentOf, HOME, openOn, outcomeOf, sampleOf, served, WHOLE, withDatabase } from './world.js';

const ALLOCATING = ['write', 'create', 'mkdir', 'lock'];
/** A power cut has many outcomes at one point. */
const CUTS_PER_POINT = WHOLE ? 2 : 1;
const LATER = { id: 'later', vector: [1, 2, 3, 4], metadata: { group: 0 } };

/** Runs one scenario with a fault at request 1, then 2, and so on. Each method returns how many points it tried. */
export class Sweep {
  static async of(scenario, furnished, sampleSize) {
    const start = await (scenario.arrange ?? ((disk) => disk))(furnished.afterKill());
    const before = await withDatabase(
      start.afterKill(),
      { key: scenario.key ?? KEY, ...scenario.retryWith },
      contentOf,
    );
    const sweep = Object.assign(new Sweep(), { scenario, start, before, sampleSize });
    sweep.after = scenario.after?.(before) ?? before;
    return sweep;
  }

  /** The disk as it was before each request, and after the acknowledgement. */
  async crashes(kind) {
    const session = await this.begin();
    const moments = [];
    session.disk.onRequest = () => void moments.push(session.disk.afterKill());
    let acknowledgedAt = Number.POSITIVE_INFINITY;
    session.acknowledge = () => {
      acknowledgedAt = moments.length;
    };
    await this.scenario.act(session);
    const last = session.disk.afterKill();
    const points = [...sampleOf(moments.keys(), this.sampleSize, this.start.random), moments.length];
    for (const point of points) {
      const acknowledged = point >= Math.min(acknowledgedAt, moments.length);
      await this.at(kind, point, () => this[kind](moments[point] ?? last, acknowledged));
    }
    return points.length;
  }

  async powerCut(disk, acknowledged) {
    for (let cut = 0; cut < (acknowledged ? 4 : CUTS_PER_POINT); cut++) {
      await this.checkReopened(disk.afterPowerCut(), acknowledged);
    }
  }

  /** What the next process sees of a killed one's unsynced work must then outlast a power cut too. */
  async kill(disk, acknowledged) {
    const { database, key } = await this.reopen(disk, acknowledged);
    const seen = await contentOf(database);
    this.expectAllowed(seen, acknowledged);
    expect(await contentOf(await openOn(disk.afterPowerCut(), { key }))).toEqual(seen);
  }

  async failures(kind) {
    const counts = (op) => kind === 'ioError' || ALLOCATING.includes(op);
    if (WHOLE) {
      let point = 0;
      while (await this.at(kind, point, () => this.failOnce(kind, counts, point))) point++;
      return point;
    }
    const session = await this.begin();
    const requests = [];
    session.disk.onRequest = (op) => void (counts(op) && requests.push(requests.length));
    await this.scenario.act(session);
    const points = sampleOf(requests, this.sampleSize, this.start.random);
    for (const point of points) await this.at(kind, point, () => this.failOnce(kind, counts, point));
    return points.length;
  }

  async shortTransfers() {
    const session = await this.begin();
    session.disk.shortTransfers = true;
    await this.scenario.act(session);
    await this.checkReopened(session.disk.afterPowerCut(), true);
  }

  /** Returns whether the run got as far as the fault. */
  async failOnce(kind, counts, point) {
    const session = await this.begin();
    const { disk } = session;
    let requests = 0;
    disk.onRequest = (op) => counts(op) && requests++ === point && kind === 'ioError';
    disk.isFull = () => kind === 'fullDisk' && requests > point;
    const { error } = await outcomeOf(this.scenario.act(session));
    const reached = requests > point;
    disk.onRequest = () => false;
    if (error && !(reached && error instanceof OnyxError && error.code === 'IO')) throw error;
    if (kind === 'fullDisk' && !this.scenario.needsRoom) await this.checkWhileFull(disk.afterKill(), !error);
    disk.isFull = () => false;
    const wrote = await this.carryOn(session, !error);
    await this.checkReopened(disk.afterPowerCut(), !error, wrote);
    return reached;
  }

  async checkWhileFull(disk, acknowledged) {
    disk.isFull = () => true;
    const { database } = await this.reopen(disk, acknowledged);
    this.expectAllowed(await contentOf(database), acknowledged);
  }

  /** After the fault the open database answers truly, and either keeps a further write or refuses it. */
  async carryOn({ database, disk }, acknowledged) {
    const { value: content, error } = database ? await outcomeOf(contentOf(database, served)) : {};
    if (error) expect(error.code).toMatch(/^(IO|CLOSED)$/);
    if (content) this.expectAllowed(content, acknowledged);
    const written = content?.small && (await outcomeOf((await database.collection('small')).upsert([LATER])));
    if (written?.error) expect(written.error.code).toBe('IO');
    if (disk.random.below(2)) {
      // A close that has failed gives the same error when it is asked again.
      if (error?.code !== 'CLOSED') await database?.close();
      expect({ files: disk.openFiles, locks: disk.locks.size }).toEqual({ files: 0, locks: 0 });
    }
    return Boolean(written && !written.error);
  }

  async checkReopened(disk, acknowledged, wrote = false) {
    const { database } = await this.reopen(disk, acknowledged);
    const content = await contentOf(database);
    expect(await contentOf(database, served)).toEqual(content);
    for (const name of Object.keys(content)) await (await database.collection(name)).verify();
    if (wrote) expect(content.small.pop()).toEqual(LATER);
    this.expectAllowed(content, acknowledged);
    const vaultFiles = disk.files(HOME).filter((path) => /\.(snapshot|log)$/.test(path));
    expect(vaultFiles).toHaveLength(2 * Object.keys(content).length);
    await this.scenario.check?.(disk, this.before, acknowledged);
  }

  /** An interrupted rotation leaves a database that one of the keys opens. A finished one refuses the old key. */
  async reopen(disk, acknowledged) {
    const { newKey, retryWith } = this.scenario;
    const openWith = async (key) => ({
      key,
      database: await openOn(disk, { key, ...(acknowledged ? {} : retryWith) }),
    });
    if (!newKey) return openWith(this.scenario.key ?? KEY);
    const [first, second] = acknowledged || disk.random.below(2) ? [KEY, newKey] : [newKey, KEY];
    const { value, error } = await outcomeOf(openWith(first));
    if (value && !acknowledged) return value;
    expect(error?.code).toBe('WRONG_KEY');
    return openWith(second);
  }

  expectAllowed(content, acknowledged) {
    if (acknowledged || !isDeepStrictEqual(content, this.before)) expect(content).toEqual(this.after);
  }

  async begin() {
    const { key = KEY, parameters } = this.scenario;
    const session = { disk: this.start.afterKill(), acknowledge: () => undefined };
    if (this.scenario.cold) return session;
    session.database = await openOn(session.disk, { key, parameters });
    for (const name of Object.keys(this.before)) await (await session.database.collection(name)).count();
    return session;
  }

  async at(kind, point, check) {
    try {
      return await check();
    } catch (error) {
      error.message = `${kind} at request ${point}: ${error.message}`;
      throw error;
    }
  }
}
