// What other servers answer: an S3 store, etcd, a replica's peer, a shard, and the server behind --url.
import { expect, onTestFinished, test } from 'vitest';
import { Etcd } from '../../src/cluster/etcd.js';
import { EtcdAnchor } from '../../src/cluster/etcd-anchor.js';
import { pack, unpack } from '../../src/cluster/peer-link.js';
import { OnyxError } from '../../src/errors.js';
import { encode, messageType, readMessages } from '../../src/server/calls/message.js';
import { AdminClient } from '../../src/server/client/admin-client.js';
import { addressOf } from '../../src/vault/bucket/address.js';
import { Objects } from '../../src/vault/bucket/objects.js';
import { Requests } from '../../src/vault/bucket/requests.js';
import { element, textIn } from '../../src/vault/bucket/xml.js';
import { testRouter } from '../server/shards/cluster.js';
import { testServer } from '../server/test-server.js';
import { serveOnLoopback } from '../support/loopback.js';
import { fuzz, parsed, withCode } from './driver.js';
import { crossedJson, damagedBytes, mutatedJson, mutatedText, pick } from './mutation.js';
import { furnish, POINT_REQUESTS, refill, SMALL_RECORDS } from './request-seeds.js';

/** A server that gives the `replies` that it is handed, each once, and after them `usual`. */
async function scriptedServer(usual) {
  const replies = [];
  const { endpoint, stop } = await serveOnLoopback((_request, _body, response) => {
    const { status = 200, headers = {}, body } = replies.shift() ?? usual;
    response.writeHead(status, headers).end(body);
  });
  onTestFinished(stop);
  return { endpoint, willAnswer: (...next) => replies.splice(0, replies.length, ...next) };
}

const LISTING =
  '<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>a&amp;&#x41;</NextContinuationToken>' +
  '<Contents><Key>p/a&lt;</Key><Size>12</Size><LastModified>2024-01-02T03:04:05Z</LastModified></Contents>' +
  '<CommonPrefixes><Prefix>p/b/</Prefix></CommonPrefixes></ListBucketResult>';
const S3_ERROR = '<Error><Code>AuthorizationHeaderMalformed</Code></Error>';

test("a store's reply gives a sound listing, or an error that repeats none of its marks", async () => {
  const { endpoint, willAnswer } = await scriptedServer({ body: '<ListBucketResult/>' });
  const options = { endpoint, credentials: { accessKeyId: 'a', secretAccessKey: 'b' }, retrySeconds: 0 };
  const objects = new Objects(new Requests(addressOf('s3://bucket/p', options, {}), options));
  const isRefusal = (error) => withCode('IO', 'NOT_FOUND')(error) && /^[\w .,:/()'-]+$/.test(error.message);
  await fuzz("S3's replies", { quick: 30, long: 5000 }, async (random, shown) => {
    const header = (text) => mutatedText(random, text).replace(/[^ -~]/g, '\xe9');
    const headers = { date: header('Tue, 02 Jan 2024 03:04:05 GMT'), 'x-amz-bucket-region': header('eu-west-1') };
    const status = pick(random, [200, 200, 200, 200, 301, 400, 503]);
    willAnswer(shown({ status, headers, body: mutatedText(random, status === 200 ? LISTING : S3_ERROR) }));
    const { value: listed, isRefused } = await parsed(() => objects.list(''), isRefusal);
    for (const { name, bytes, ageMs } of listed ?? []) {
      expect([name.isWellFormed(), Number.isSafeInteger(bytes), Number.isFinite(ageMs)]).toEqual([true, true, true]);
    }
    return isRefused;
  });
});

test('any text comes back from an element of XML, and any element gives well-formed text', () =>
  fuzz("S3's XML", { quick: 100, long: 50_000 }, async (random, shown) => {
    const text = shown(mutatedText(random, 'a&amp;b&#65;&#x1F600;&#55296;</Key>'));
    expect(textIn(element('Key', text), 'Key')).toBe(text);
    expect(textIn(`<Key>${text}</Key>`, 'Key').isWellFormed()).toBe(true);
  }));

test("etcd's reply gives the anchor's value or an error, and means none only if it answers the read", async () => {
  const { endpoint, willAnswer } = await scriptedServer({ status: 400, body: '{"message":"no"}' });
  const etcd = new Etcd({ endpoints: [endpoint] });
  onTestFinished(() => etcd.close());
  const kvs = [{ key: 'YQ==', create_revision: '2', value: 'AQI=' }];
  const seed = { header: { revision: '2' }, succeeded: true, responses: [{ response_range: { kvs, count: '1' } }] };
  await fuzz("etcd's replies", { quick: 40, long: 5000 }, async (random, shown) => {
    const whole = JSON.stringify(mutatedJson(random, seed)) ?? '';
    const body = shown(random.below(5) ? whole : mutatedText(random, whole));
    willAnswer({ body });
    const { value, isRefused } = await parsed(() => new EtcdAnchor(etcd).read('a'), withCode('IO', 'LOCKED'));
    if (isRefused) return true;
    const { succeeded, responses } = JSON.parse(body.split('\n')[0]);
    const { kvs: stored = [] } = responses[0].response_range;
    expect([succeeded, value]).toEqual([
      true,
      stored.length === 0 ? undefined : Buffer.from(stored[0].value ?? '', 'base64'),
    ]);
    return false;
  });
});

test("a peer's message is refused, or has all the bytes that it announces", () =>
  fuzz("peers' messages", { quick: 100, long: 50_000 }, async (random, shown) => {
    const bytes = shown(
      damagedBytes(random, pack({ head: { status: 200 }, body: Buffer.from('body'), leastBytes: 64 })),
    );
    const { value, isRefused } = await parsed(() => unpack(bytes), withCode('IO'));
    if (value) expect([typeof value.head, value.body.length]).toEqual(['object', bytes.readUInt32LE(4)]);
    return isRefused;
  }));

test("any reply to a command's request gives a result or one of Onyx's errors", async () => {
  const { endpoint, willAnswer } = await scriptedServer({});
  const client = new AdminClient({ url: endpoint });
  const seeds = [
    { status: 'ok', result: { collections: [{ name: 'a' }], directory: 'b' } },
    { status: { error: 'Not found.', code: 'NOT_FOUND' } },
  ];
  await fuzz("the server's envelopes", { quick: 20, long: 3000 }, async (random, shown) => {
    willAnswer({ body: shown(JSON.stringify(mutatedJson(random, pick(random, seeds)))) });
    const ask = pick(random, [() => client.listCollections(), async () => [await client.backup('b')]]);
    const { value, isRefused } = await parsed(
      ask,
      (error) => error instanceof OnyxError && typeof error.code === 'string',
    );
    for (const name of value ?? []) expect(typeof name).toBe('string');
    return isRefused;
  });
});

function mutatedReply(random, { head, rows }) {
  if (rows.length === 0 || random.below(3) === 0) return { head: crossedJson(random, head, [head]) ?? null, rows };
  const at = random.below(rows.length);
  const { body } = rows[at];
  const changes = [
    [],
    [{ body }],
    [{ ...rows[at], score: NaN }],
    [{ ...rows[at], body: damagedBytes(random, Buffer.concat([body, Buffer.of(0)])) }],
  ];
  return { head, rows: rows.toSpliced(at, 1, ...pick(random, changes)) };
}

test('whatever a shard answers, a router gives a reply or blames the shard, and never fails itself', async () => {
  const shard = await testServer();
  let change = (message) => message;
  const { endpoint, stop } = await serveOnLoopback(async (request, body, response) => {
    const headers = { 'content-type': messageType };
    const reply = await fetch(shard.url + request.url, { method: 'POST', headers, body });
    const bytes = Buffer.from(await reply.arrayBuffer());
    if (!reply.ok) return response.writeHead(reply.status).end(bytes);
    // A lock whose name is lost would hold up the later inputs until it lapsed.
    for await (const message of readMessages([bytes], bytes.length)) {
      response.writeHead(200, headers).end(encode(message.head.session ? message : change(message)));
    }
  });
  onTestFinished(stop);
  const router = await testRouter([endpoint], SMALL_RECORDS);
  await furnish(router);
  await fuzz("shards' replies", { quick: 12, long: 3000 }, async (random, shown) => {
    change = (message) => message;
    if (random.below(50) === 0) await refill(router);
    let before = random.below(3);
    change = (message) => (before-- === 0 ? shown(mutatedReply(random, message)) : message);
    const { status } = await router.call(
      ...shown(
        pick(random, [...POINT_REQUESTS, ['GET', '/collections/c'], ['GET', '/collections'], ['GET', '/aliases']]),
      ),
    );
    const told = router.logs.splice(0).join('');
    if (status === 500) throw new Error(`${/src\/[^)]*/.exec(told)?.[0]} ${told}`);
    return status !== 200;
  });
});
