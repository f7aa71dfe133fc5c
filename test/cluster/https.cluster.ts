import { mkdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from '../cli/workspace.js';
import { env as standIn } from '../text/stand-in/environment.js';
import { makeCertificates } from './certificates.js';
import { SHORT } from './servers.js';

test.skipIf(SHORT)('text is imported and searched over https, through a server and through a router', async () => {
  const { start, path, write, json, fails } = workspace();
  const { ca, cert, key } = makeCertificates(path());
  const env = { ...standIn, ONYX_API_KEY: 'a-key-for-this-test', NODE_EXTRA_CA_CERTS: ca };
  async function listening(line: string, more = {}) {
    const server = start(`${line} --port 0 --tls-cert ${cert} --tls-key ${key}`, { ...env, ...more });
    let log = '';
    server.child.stderr.on('data', (chunk) => {
      log += chunk;
    });
    await server.says(/"msg":"ready"/);
    return /"url":"(https:[^"]+)"/.exec(log)[1];
  }
  const shards = await Promise.all([0, 1].map((n) => listening(`serve data${n} --anchor-file anchor${n}`)));
  const route = `route --shard ${shards[0]} --shard ${shards[1]}`;
  const [router, distrustful] = await Promise.all([listening(route), listening(route, { NODE_EXTRA_CA_CERTS: '' })]);
  mkdirSync(path('notes'));
  for (const [url, name] of [
    [shards[0], 'plain'],
    [router, 'sharded'],
  ]) {
    write('notes/car.md', 'The car is red.');
    write('notes/tea.txt', 'Tea at four.');
    const importing = `import --url ${url} ${name} notes`;
    expect(json(`${importing} --embed hub/small`, { env })).toMatchObject([{ imported: 2 }]);
    write('notes/tea.txt', 'Tea at five.');
    rmSync(path('notes/car.md'));
    expect(json(importing, { env })).toMatchObject([{ imported: 1, unchanged: 0, removed: 1 }]);
    expect(json(`export --url ${url} ${name}`, { env })).toMatchObject([{ text: 'Tea at five.' }]);
  }
  expect(json(`search --url ${shards[0]} plain --text tea`, { env })).toMatchObject([[{ text: 'Tea at five.' }]]);
  fails(1, /ranking by words over shards/, `search --url ${router} sharded --text tea`, { env });
  fails(1, /Shard 1 of 2 cannot be reached \(.*(CERT|SIGNATURE)/, `count --url ${distrustful} sharded`, { env });
});
