// The recipes of examples/keys, against mocks on loopback that follow each vendor's documents: the README of CoCo's
// api-server-rest, that of Microsoft's SKR sidecar, and the REST references of Google's token service and Cloud KMS.
import { execFile } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../src/index.js';
import { workspace } from '../cli/workspace.js';

type Answer = [status: number, body: unknown, headers?: object];

async function mock(answer: (request: { line: string; headers; body }) => Answer) {
  const lines: string[] = [];
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const line = `${request.method} ${request.url}`;
    lines.push(line);
    const [status, body, headers] = answer({ line, headers: request.headers, body: text && JSON.parse(text) });
    response.writeHead(status, { ...headers }).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, lines };
}

/** Every address is always given, so no default is ever used. */
function recipe(name: string, url: string, settings: object) {
  const place = workspace();
  const script = fileURLToPath(new URL(`../../examples/keys/${name}.js`, import.meta.url));
  const addresses = { ONYX_CDH_URL: url, ONYX_SKR_URL: url, ONYX_STS_URL: url, ONYX_KMS_URL: url };
  const env = { ...addresses, ONYX_TOKEN_FILE: place.path('token'), ONYX_KEY_WAIT_SECONDS: '5', ...settings };
  place.write('one.jsonl', '{"id": "a", "vector": [1]}\n');
  const run = (more = {}) => {
    const command = `"${process.execPath}" "${script}"`;
    const { child, ended } = place.start(['import', 'data', 'c', 'one.jsonl', '--key-command', command], {
      ...env,
      ...more,
    });
    child.stdout.resume();
    return ended as Promise<{ status: number; stderr: string }>;
  };
  const opensWith = async (key: Uint8Array) => (await open(place.path('data'), { key, create: false })).close();
  /** The recipe by itself. */
  const print = (more = {}) =>
    promisify(execFile)(process.execPath, [script], { env: { ...env, ...more }, encoding: 'hex' });
  const refuses = async (message: RegExp, more = {}) => {
    const { code, stdout, stderr } = await print(more).catch((error) => error);
    expect([code, stdout, Buffer.from(stderr, 'hex').toString()]).toEqual([1, '', expect.stringMatching(message)]);
  };
  return { ...place, run, print, opensWith, refuses };
}

test('Confidential Containers: waits for the data hub, and takes the resource as the key', async () => {
  const key = randomBytes(32);
  let busy = 2;
  const hub = await mock(({ line }) => {
    if (line.endsWith('/moved')) return [302, '', { location: '/cdh/resource/default/onyx/master' }];
    if (line !== 'GET /cdh/resource/default/onyx/master') return [500, 'Get Resource failed'];
    return busy-- > 0 ? [503, ''] : [200, key];
  });
  const { run, opensWith, refuses } = recipe('confidential-containers', hub.url, {
    ONYX_KEY_RESOURCE: 'default/onyx/master',
  });
  await refuses(/answered 500.*Get Resource failed/, { ONYX_KEY_RESOURCE: 'default/onyx/other' });
  await refuses(/answered 302/, { ONYX_KEY_RESOURCE: 'default/onyx/moved' });
  await refuses(/repository\/type\/tag/, { ONYX_KEY_RESOURCE: '../../aa' });
  await refuses(/must be an https/, { ONYX_CDH_URL: hub.url.replace('http', 'ftp') });
  expect(hub.lines).toHaveLength(2);
  expect(await run()).toMatchObject({ status: 0 });
  await opensWith(key);
});

test('Azure: takes a symmetric key as it is, and derives the same key from a key pair each time', async () => {
  const key = randomBytes(32);
  const keys = {
    symmetric: { kty: 'oct', k: key.toString('base64url') },
    pair: generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' }),
    other: generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ format: 'jwk' }),
  };
  const sidecar = await mock(({ line, body }) => {
    if (line !== 'POST /key/release' || body.maa_endpoint !== 'maa.invalid' || body.akv_endpoint !== 'vault.invalid') {
      return [400, { error: 'invalid request format' }];
    }
    return keys[body.kid]
      ? [200, { key: JSON.stringify(keys[body.kid]) }]
      : [403, { error: 'releasing the key failed' }];
  });
  const settings = { ONYX_MAA_ENDPOINT: 'maa.invalid', ONYX_AKV_ENDPOINT: 'vault.invalid' };
  const first = recipe('azure', sidecar.url, settings);
  await first.refuses(/Set ONYX_KEY_ID/);
  await first.refuses(/answered 403.*releasing the key failed/, { ONYX_KEY_ID: 'denied' });
  expect(await first.run({ ONYX_KEY_ID: 'symmetric' })).toMatchObject({ status: 0 });
  await first.opensWith(key);
  const derived = [];
  for (const id of ['pair', 'pair', 'other']) derived.push((await first.print({ ONYX_KEY_ID: id })).stdout);
  expect(derived).toEqual([derived[1], expect.stringMatching(/^\w{64}$/), expect.not.stringContaining(derived[0])]);
});

test('Confidential Space: trades the attestation token for an access token, and decrypts the key with it', async () => {
  const key = randomBytes(32);
  const provider = 'projects/1/locations/global/workloadIdentityPools/onyx/providers/attested';
  const kmsKey = 'projects/p/locations/global/keyRings/r/cryptoKeys/k';
  const exchange = {
    grantType: 'urn:ietf:params:oauth:grant-type:token-exchange',
    audience: `//iam.googleapis.com/${provider}`,
    scope: 'https://www.googleapis.com/auth/cloud-platform',
    requestedTokenType: 'urn:ietf:params:oauth:token-type:access_token',
    subjectToken: 'an.approved.image',
    subjectTokenType: 'urn:ietf:params:oauth:token-type:jwt',
  };
  const tokens = await mock(({ line, headers, body }) => {
    const isRight =
      line === 'POST /v1/token' &&
      !headers.authorization &&
      Object.keys(exchange).every((name) => body[name] === exchange[name]);
    return isRight ? [200, { access_token: 'granted', token_type: 'Bearer' }] : [400, { error: 'unauthorized_client' }];
  });
  const kms = await mock(({ line, headers, body }) => {
    if (line !== `POST /v1/${kmsKey}:decrypt` || headers.authorization !== 'Bearer granted')
      return [403, { error: {} }];
    return body.ciphertext === 'd3JhcHBlZA==' ? [200, { plaintext: key.toString('base64') }] : [400, { error: {} }];
  });
  const settings = {
    ONYX_KMS_URL: kms.url,
    ONYX_WIP_PROVIDER: provider,
    ONYX_KMS_KEY: kmsKey,
    ONYX_WRAPPED_KEY: 'd3JhcHBlZA==',
  };
  const { run, write, opensWith, refuses } = recipe('google', tokens.url, settings);
  write('token', 'some.other.image');
  await refuses(/answered 400.*unauthorized_client/);
  expect(kms.lines).toEqual([]);
  write('token', 'an.approved.image\n');
  expect(await run()).toMatchObject({ status: 0 });
  await opensWith(key);
});
