import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Peer, PeerListener } from '../../src/cluster/peer-link.js';
import { etcdAnchor } from '../../src/index.js';

const key = randomBytes(32);

/** A listener that answers with as many bytes as it is asked for, behind a host that keeps what it carries. */
async function watchedLink() {
  const asked = [];
  const listener = new PeerListener(
    () => key,
    async ({ head, body }) => {
      asked.push(body.toString());
      if (head.hangsUp) throw new Error('lost');
      return { head: {}, body: Buffer.alloc(head.bytes, 'r') };
    },
  );
  const port = await listener.listen('127.0.0.1', 0);
  const carried = { there: [], back: [] };
  const host = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    near
      .on('data', (chunk) => carried.there.push(chunk))
      .on('error', () => far.destroy())
      .pipe(far);
    far
      .on('data', (chunk) => carried.back.push(chunk))
      .on('error', () => near.destroy())
      .pipe(near);
  });
  await once(host.listen(0, '127.0.0.1'), 'listening');
  const peerWith = (given) => {
    const peer = new Peer({ host: '127.0.0.1', port: host.address().port }, () => given);
    onTestFinished(() => peer.close());
    return peer;
  };
  onTestFinished(() => {
    listener.close();
    host.close();
  });
  return { asked, carried, peerWith };
}

test('the host sees the same bytes go by for a short message as for a longer one, and none of their content', async () => {
  const { asked, carried, peerWith } = await watchedLink();
  const peer = peerWith(key);
  const sizesOf = async (text, bytes) => {
    const reply = await peer.send({ head: { bytes }, body: Buffer.from(text) });
    expect([asked.at(-1), reply.body.length]).toEqual([text, bytes]);
    const traffic = Object.values(carried).map((chunks) => Buffer.concat(chunks.splice(0)));
    expect(Buffer.concat(traffic).includes('secret')).toBe(false);
    return traffic.map(({ length }) => length);
  };
  await sizesOf('handshake', 0);
  expect(await sizesOf('secret', 5)).toEqual(await sizesOf('secret'.repeat(2000), 12_000));
  expect(await sizesOf('secret'.repeat(3000), 17_000)).toEqual(await sizesOf('secret'.repeat(5000), 32_000));
});

test('a server with another key is not heard, and a failure says whether the request can have arrived', async () => {
  const { asked, peerWith } = await watchedLink();
  const message = { head: { hangsUp: true }, body: Buffer.from('write') };
  await expect(peerWith(randomBytes(32)).send(message)).rejects.toMatchObject({ wasSent: false });
  expect(asked).toEqual([]);
  await expect(peerWith(key).send(message)).rejects.toMatchObject({ wasSent: true });
  expect(asked).toEqual(['write']);
});

test.each([
  [undefined, /Expected an object/],
  [{ endpoints: [] }, /at least one endpoint/],
  [{ endpoints: ['localhost:2379'] }, /not an etcd endpoint/],
  [{ endpoints: ['http://etcd.invalid:2379'] }, /Use https/],
  [{ endpoints: ['https://ann:secret@etcd.invalid'] }, /^An etcd endpoint takes no user name/],
  [{ endpoints: ['https://etcd.invalid'], tls: { ca: './ca.pem' } }, /contents of a PEM file/],
  [{ endpoints: ['https://etcd.invalid'], tls: { cert: '-----BEGIN CERTIFICATE-----' } }, /go together/],
  [{ endpoint: 'https://etcd.invalid' }, /Unknown key "endpoint"/],
])('etcdAnchor refuses %j before it connects', (options, message) =>
  expect(() => etcdAnchor(options)).toThrow(message),
);
