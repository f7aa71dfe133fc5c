import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchDirectory } from '../support/fixtures.js';
import { makeCertificates } from './certificates.js';
import { clusterAt, MAIN, writerAmong } from './nodes.js';
import { SHORT, startEtcd } from './servers.js';

const key = { 'api-key': 'secret' };
const create = { vectors: { size: 2, distance: 'Euclid' } };

test.skipIf(SHORT)('any server of a directory takes any request, and the next read anywhere sees it', async () => {
  const tls = makeCertificates(scratchDirectory());
  const etcd = await startEtcd({ tls });
  onTestFinished(() => etcd.stop());
  const flags = ['--etcd', etcd.endpoint, '--etcd-ca', tls.ca, '--etcd-cert', tls.cert, '--etcd-key', tls.key];
  const { start, common } = clusterAt(scratchDirectory(), flags, {
    ONYX_API_KEY: 'secret',
    ONYX_READ_ONLY_API_KEY: 'reader',
  });
  const nodes = await Promise.all([start(), start(), start('--stale-reads')]);
  const readOnly = await start('--read-only');
  const writer = await writerAmong(nodes, key);
  const other = nodes.find((node) => node !== writer);
  const ok = async (node, method, path, body?) => {
    const reply = await node.call(method, path, body, key);
    expect([reply.status, reply.error]).toEqual([200, undefined]);
    return reply.result;
  };
  const countAt = async (node, name) => (await ok(node, 'POST', `/collections/${name}/points/count`, {})).count;

  await ok(other, 'PUT', '/collections/c', create);
  for (const [id, node] of nodes.entries()) {
    await ok(node, 'PUT', '/collections/c/points', { points: [{ id, vector: [id, 0] }] });
    expect([await countAt(node, 'c'), await countAt(readOnly, 'c')]).toEqual([id + 1, id + 1]);
  }
  await ok(other, 'POST', '/collections/aliases', {
    actions: [{ create_alias: { alias_name: 'a', collection_name: 'c' } }],
  });
  expect(await countAt(readOnly, 'a')).toBe(3);
  await ok(other, 'PUT', '/collections/c/index', { field_name: 'user', field_schema: 'keyword' });
  expect(Object.keys((await ok(readOnly, 'GET', '/collections/c')).payload_schema)).toEqual(['user']);
  await ok(other, 'DELETE', '/collections/c');
  await ok(other, 'PUT', '/collections/c', create);
  expect([await countAt(readOnly, 'c'), (await ok(readOnly, 'GET', '/aliases')).aliases]).toEqual([0, []]);

  const statuses = [
    await other.call('PUT', '/collections/c', create, key),
    await other.call('PUT', '/collections/c/points', '{', key),
    await other.call('POST', '/collections/c/points/payload', { points: [9], payload: {} }, key),
    await other.call('DELETE', '/collections/c', undefined, { 'api-key': 'reader' }),
    await other.call('DELETE', '/collections/c'),
    await readOnly.call('DELETE', '/collections/c', undefined, key),
  ];
  expect(statuses.map(({ status }) => status)).toEqual([409, 400, 404, 403, 401, 403]);

  const onyx = (command, ...more) =>
    promisify(execFile)(process.execPath, [MAIN, command, common[0], 'c', ...common.slice(1), ...more]);
  await expect(onyx('compact')).rejects.toThrow(/elected a writer/);
  expect((await onyx('count', '--read-only')).stdout.trim()).toBe('0');

  const file = join(scratchDirectory(), 'rows.jsonl');
  writeFileSync(file, '{"id": 1, "vector": [1, 2]}\n{"id": 2, "vector": [3, 4]}\n');
  const env = { ...process.env, ONYX_API_KEY: 'secret' };
  await promisify(execFile)(process.execPath, [MAIN, 'import', '--url', other.url, 'imported', file], { env });
  expect(await countAt(readOnly, 'imported')).toBe(2);

  // A clean end hands over at once, and a death after the lease.
  expect(await writer.end('SIGTERM')).toBe(0);
  await ok(other, 'PUT', '/collections/c/points', { points: [{ id: 1, vector: [1, 0] }] });
  await (await writerAmong(nodes, key)).end('SIGKILL');
  await ok(await writerAmong(nodes, key), 'PUT', '/collections/c/points', { points: [{ id: 2, vector: [1, 0] }] });
  expect(await countAt(readOnly, 'c')).toBe(2);

  etcd.pause();
  // A signal takes a moment to stop every thread, and until then a read is rightly fresh.
  await vi.waitUntil(
    async () => (await readOnly.call('GET', '/aliases', undefined, key)).headers['onyx-stale'],
    10_000,
  );
  const [stale, ready] = [
    await readOnly.call('POST', '/collections/c/points/count', {}, key),
    await readOnly.call('GET', '/readyz'),
  ];
  expect([stale.result.count, stale.headers['onyx-stale'], ready.status]).toEqual([2, 'true', 200]);
  expect((await readOnly.call('POST', '/collections/c/points/count?consistency=all', {}, key)).status).toBe(503);
  etcd.resume();
  expect([...nodes, readOnly].flatMap(({ logs }) => logs).filter(({ msg }) => msg === 'bug')).toEqual([]);
});
