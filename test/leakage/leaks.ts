// Deliberately leaky variants. Each is a shortcut that a well-meaning change could take, and still gives right answers.
import { deflateRawSync } from 'node:zlib';
import { vi } from 'vitest';
import * as sample from '../../src/database/audit/sample.js';
import { OpenCollection } from '../../src/database/collection.js';
import * as batches from '../../src/database/commit/batches.js';
import * as outcome from '../../src/database/commit/outcome.js';
import * as updates from '../../src/database/commit/updates.js';
import { Writer } from '../../src/database/engine/writer.js';
import * as gets from '../../src/database/operations/get.js';
import * as nextLayout from '../../src/database/planning/next-layout.js';
import * as room from '../../src/database/planning/room.js';
import * as route from '../../src/database/planning/write-route.js';
import * as readBlocks from '../../src/database/records/read-blocks.js';
import { Tails } from '../../src/database/records/tails.js';
import { Window } from '../../src/database/rewrite/window.js';
import { layoutOf } from '../../src/database/schema/layout.js';
import { Scanner } from '../../src/database/stored/scanner.js';
import * as wholeEntries from '../../src/database/stored/whole-entries.js';
import { NO_BLOCK } from '../../src/oram/block-store.js';
import { BucketMetadata } from '../../src/oram/bucket-metadata.js';
import { Oram } from '../../src/oram/onyx-oram.js';
import { PathReader } from '../../src/oram/read-path.js';
import * as treeSeal from '../../src/oram/seal.js';
import * as changes from '../../src/vault/log/changes.js';
import { Log } from '../../src/vault/log/log.js';
import { StagedLog } from '../../src/vault/log/staged-log.js';
import * as manifest from '../../src/vault/manifest/manifest.js';
import { arraysOf } from '../../src/vault/snapshot.js';

/** Replaces a method or an export. The replacement gets the original, then the arguments. */
export function wrap(owner, name, replacement) {
  const original = owner[name];
  vi.spyOn(owner, name).mockImplementation(function (...values) {
    return replacement.call(this, original.bind(this), ...values);
  });
}

export function noRemapping() {
  wrap(PathReader.prototype, 'nextLeaf', function (_, access) {
    return this.leaves[access];
  });
}

/** Every leaf is still visited equally often. */
export function predictableRemapping() {
  wrap(PathReader.prototype, 'nextLeaf', function (_, access) {
    return (this.leaves[access] + 1) % this.state.shape.leaves;
  });
}

export function reusingDummies() {
  wrap(BucketMetadata.prototype, 'takeDummy', function () {
    return this.random.below(this.slots);
  });
}

/** Algorithm 3 as the paper prints it. */
export function notCountingDummyReads() {
  wrap(BucketMetadata.prototype, 'takeDummy', function (take, bucket) {
    this.reads[bucket]--;
    const isUnread = (_, slot) => this.isUnreadDummy(bucket, slot);
    return Array.from({ length: this.slots }).some(isUnread) ? take(bucket) : 0;
  });
}

export function countingNoReads() {
  wrap(BucketMetadata.prototype, 'countRead', () => undefined);
}

export function stoppingEarly() {
  wrap(Oram.prototype, 'read', async (read, addresses, into) =>
    addresses.every((address) => address === NO_BLOCK) ? into.fill(0) : read(addresses, into),
  );
}

/** Reads nothing for an id that is not there. */
export function skippingMisses() {
  wrap(gets, 'get', async (get, serving, request) => {
    const slots = serving.slotsOf(request.ids);
    const found = await get(serving, { ...request, ids: request.ids.filter((_, index) => slots[index] !== NO_BLOCK) });
    return Array.from(slots, (slot) => (slot === NO_BLOCK ? undefined : found.shift()));
  });
}

export function skippingPadding() {
  wrap(Oram.prototype, 'read', async function (read, addresses, into) {
    const blockAt = (index) => into.subarray(index * this.blockBytes, (index + 1) * this.blockBytes);
    const one = (address, index) =>
      address === NO_BLOCK ? blockAt(index).fill(0) : read(Uint32Array.of(address), blockAt(index));
    await Promise.all(Array.from(addresses, one));
  });
}

/** For workloads that only read. */
export function cachingBlocks() {
  wrap(Oram.prototype, 'read', async function (read, addresses, into) {
    this.cached ??= new Map();
    const fetch = async (address) => {
      const block = new Uint8Array(this.blockBytes);
      await read(Uint32Array.of(address), block);
      return block;
    };
    for (const address of addresses) if (!this.cached.has(address)) this.cached.set(address, fetch(address));
    for (const [index, address] of addresses.entries())
      into.set(await this.cached.get(address), index * this.blockBytes);
  });
}

export function skippingIdleCommits() {
  wrap(Writer.prototype, 'commit', async (commit, makeDraft) => {
    let idle = false;
    const committed = await commit(async (...values) => {
      const draft = await makeDraft(...values);
      idle = isIdle(draft.changes);
      return idle ? undefined : draft;
    });
    return committed || idle;
  });
}

function isIdle({ deletedSlots, deletedBitmap, groups }) {
  const slots = [deletedSlots, ...groups.map((group) => group.slots)];
  return slots.every((list) => list.every((slot) => slot === NO_BLOCK)) && !deletedBitmap.some(Boolean);
}

export function droppingUnwantedRows() {
  wrap(updates, 'asUpserts', (asUpserts, ...values) => {
    const { deletions, records, wanted } = asUpserts(...values);
    return { deletions, records: records.filter((_, position) => wanted.has(position)) };
  });
}

export function droppingSupersededRows() {
  wrap(batches, 'resolveBatches', async (resolve, serving, all) => {
    const { upserts, answers } = await resolve(serving, all);
    const kept = all.filter((_, row) => upserts.stored.has(row));
    return { upserts: (await resolve(serving, kept)).upserts, answers };
  });
}

export function unpaddedTails() {
  wrap(Tails.prototype, 'encode', function (encode) {
    return encode(16 * this.bytes);
  });
}

/** It cannot be read back, which costs a load. */
export function unpaddedTailsInSeal() {
  wrap(Tails.prototype, 'write', function (write, sink, paddedBytes) {
    return write(sink, this.bytes + (new Error().stack.includes('seal') ? 0 : paddedBytes - this.bytes));
  });
}

export function readingEachPageOnce() {
  wrap(readBlocks, 'mapBlocks', (mapBlocks, store, addresses, map) => {
    const read = async (all, into) => {
      for (const address of new Set(all)) {
        const block = new Uint8Array(store.blockBytes);
        await store.read(Uint32Array.of(address), block);
        for (const [index, each] of all.entries()) if (each === address) into.set(block, index * block.length);
      }
    };
    return mapBlocks({ blockBytes: store.blockBytes, read }, addresses, map);
  });
}

export function sizingToPagesInUse() {
  wrap(nextLayout, 'chooseLayout', (choose, need, ...rest) => {
    const layout = choose(need, ...rest);
    return layoutOf({
      ...layout,
      pages: { ...layout.pages, count: layout.pages.count + (need.packing?.usedPages ?? 0) },
    });
  });
}

export function joiningOnlyWhereRecordsLie() {
  wrap(wholeEntries, 'wholeEntries', async function* (join, scanner) {
    for await (const batch of join(scanner, 8)) {
      if (batch.entries.liveRows().length === 8) await scanner.forEachBody(() => undefined);
      yield batch;
    }
  });
}

export function growingAtTheExactCount() {
  wrap(room, 'claimRows', (claim, shelf, rows, trueCount, rule) => ({
    ...claim(shelf, rows, trueCount, rule),
    outgrown: trueCount > shelf.capacity,
  }));
}

export function checkpointingByDeadRows() {
  let deleted = 0;
  wrap(OpenCollection.prototype, 'delete', async (remove, ids) => {
    deleted = await remove(ids);
    return deleted;
  });
  wrap(route, 'dueTask', (dueTask, ...values) => (deleted > 0 ? 'checkpoint' : dueTask(...values)));
}

export function catchingUpWithoutPadding() {
  wrap(StagedLog.prototype, 'add', function (add, body, ...rest) {
    return body.length > 0 && isIdle(changes.decodeChanges(Buffer.concat(body), arraysOf(this.entry)))
      ? undefined
      : add(body, ...rest);
  });
}

export function pacingByLiveRecords() {
  wrap(Scanner.prototype, 'forEachBody', function (forEachBody, visit, onRows) {
    const visitAndCount = (slot, body) => {
      visit(slot, body);
      this.options.rest?.(100);
    };
    return forEachBody(visitAndCount, onRows);
  });
}

export function refusingAtOnce() {
  wrap(outcome, 'outcomeOf', async (outcomeOf, ...values) => {
    const result = await outcomeOf(...values);
    if (result.refusal) throw result.refusal;
    return result;
  });
}

export function deletingOldRecordsFirst() {
  wrap(OpenCollection.prototype, 'upsert', async function (upsert, records) {
    const ids = records.map(({ id }) => id);
    if ((await this.count({ $id: { $in: ids } })) > 0) await this.delete(ids);
    return upsert(records);
  });
}

export function droppingRepeatsBeforeCounting() {
  wrap(OpenCollection.prototype, 'upsert', (upsert, records) =>
    upsert([...new Map(records.map((record) => [record.id, record])).values()]),
  );
}

/** For workloads that do not replay the log. It is magnified, since these frames are smaller than their step. */
export function compressingFrames() {
  wrap(changes, 'encodeChanges', (encode, all) => Array(8).fill(deflateRawSync(Buffer.concat(encode(all)))));
}

/** It shows once a compaction has run. */
export function sizingToLiveCount() {
  wrap(nextLayout, 'chooseLayout', (choose, need, parameters) => {
    const slots = choose(need, parameters).slots + (need.liveCount % 64);
    return choose({ ...need, sizing: 'keep', previous: need.previous && { ...need.previous, slots } }, parameters);
  });
}

export function readingInputOnlyWhereItLands() {
  wrap(Window.prototype, 'advance', async function (advance) {
    this.slotsPerPass = 8;
    if (this.slots.some((slot) => slot >= this.endSlot && slot < this.endSlot + 8)) return advance();
    this.endSlot += 8;
  });
}

export function stoppingAtFirstLongRecord() {
  wrap(Scanner.prototype, 'forEachBody', async (forEachBody, visit) => {
    const stop = new Error('stop');
    const visitUntilLong = (slot, body) => {
      visit(slot, body);
      if (body.size > 1000) throw stop;
    };
    await forEachBody(visitUntilLong).catch((error) => error === stop || Promise.reject(error));
  });
}

/** The seal grows with the stash. It cannot be read back, which costs a load. */
export function unpaddedStash() {
  wrap(treeSeal, 'writeState', (_, { stash, shape }, sink) =>
    sink.write(new Uint8Array(stash.size * shape.blockBytes)),
  );
}

export function unpaddedManifest() {
  wrap(manifest, 'encodeManifest', (encode, all) => encode(all).replace(/ +"/g, '"'));
}

export function keepingSealFresh() {
  wrap(Log.prototype, 'append', async (append, body, ...rest) => body && append(body, ...rest));
}

export function samplingOnlyWhatThereIs() {
  wrap(sample, 'sampleVectors', async (draw, scanner, ...rest) => {
    let count = 0;
    await scanner.forEachBody(() => count++);
    return (await draw(scanner, ...rest)).slice(0, count);
  });
}
