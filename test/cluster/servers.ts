// The real servers of the cluster tests. Each listens on free ports of 127.0.0.1 only, and calls nobody.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { get as plainGet } from 'node:http';
import { get as secureGet } from 'node:https';
import { AwsClient } from 'aws4fetch';
import { accessTo } from '../support/s3-mock.js';
import { freePorts, type Recipe, ServerProcess } from './server-process.js';

/** CI runs a short form of the suite. */
export const SHORT = process.env.ONYX_CLUSTER === 'short';

const HOST = '127.0.0.1';
const CREDENTIALS = { accessKeyId: 'onyx-test', secretAccessKey: 'onyx-test-secret' };

/** A store answers long before it can keep an object. */
async function keepsObjects(endpoint: string): Promise<boolean> {
  const client = new AwsClient({ ...CREDENTIALS, service: 's3', region: 'us-east-1', retries: 0 });
  const put = async (path: string, body?: string): Promise<boolean> => {
    const reply = await client.fetch(`${endpoint}/${path}`, { method: 'PUT', body, signal: AbortSignal.timeout(5000) });
    await reply.arrayBuffer();
    return reply.ok;
  };
  await put('onyx-test');
  return put(`onyx-test/ready/${randomUUID()}`, 'x'.repeat(4096));
}

async function startStore(port: number, recipe: Pick<Recipe, 'program' | 'args' | 'env'>) {
  const endpoint = `http://${HOST}:${port}`;
  const server = await ServerProcess.start({ ...recipe, endpoint, isReady: () => keepsObjects(endpoint) });
  return Object.assign(server, accessTo(endpoint, CREDENTIALS));
}

export async function startMinio() {
  const [port] = await freePorts(1);
  return startStore(port, {
    program: 'minio',
    args: (home) => [
      'server',
      `${home}/data`,
      '--address',
      `${HOST}:${port}`,
      '--certs-dir',
      `${home}/certs`,
      '--quiet',
    ],
    env: {
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_ROOT_USER: CREDENTIALS.accessKeyId,
      MINIO_ROOT_PASSWORD: CREDENTIALS.secretAccessKey,
    },
  });
}

export async function startSeaweed() {
  const flags = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`]);
  const ports = await freePorts(flags.length);
  return startStore(ports[0], {
    program: 'weed',
    args: (home) => [
      ...['server', `-dir=${home}`, `-ip=${HOST}`, `-ip.bind=${HOST}`, '-master.telemetry=false'],
      ...['-master.volumeSizeLimitMB=64', '-volume.max=100', '-s3', '-s3.port.iceberg=0'],
      ...[`-filer.localSocket=${home}/f.sock`, `-s3.localSocket=${home}/s.sock`],
      ...flags.map((flag, index) => `${flag}=${ports[index]}`),
    ],
    env: { AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId, AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey },
  });
}

export const STORES = { minio: startMinio, seaweedfs: startSeaweed };

/** Paths of PEM files. The certificate must be for 127.0.0.1, and good for a client too. */
interface Tls {
  ca: string;
  cert: string;
  key: string;
}

function isHealthy(endpoint: string, tls: Tls | undefined): Promise<boolean> {
  const pems = Object.fromEntries(Object.entries(tls ?? {}).map(([name, path]) => [name, readFileSync(path)]));
  return new Promise((resolve, reject) => {
    const options = { ...pems, agent: false, signal: AbortSignal.timeout(2000) };
    const ask = tls ? secureGet : plainGet;
    ask(`${endpoint}/health`, options, (reply) => resolve(reply.resume().statusCode === 200)).on('error', reject);
  });
}

export async function startEtcd({ tls }: { tls?: Tls } = {}) {
  const [port, peerPort] = await freePorts(2);
  const [endpoint, peer] = [`${tls ? 'https' : 'http'}://${HOST}:${port}`, `http://${HOST}:${peerPort}`];
  const secure = tls
    ? ['--client-cert-auth', `--trusted-ca-file=${tls.ca}`, `--cert-file=${tls.cert}`, `--key-file=${tls.key}`]
    : [];
  return ServerProcess.start({
    program: 'etcd',
    endpoint,
    args: (home) => [
      ...[`--data-dir=${home}/data`, `--listen-client-urls=${endpoint}`, `--advertise-client-urls=${endpoint}`],
      ...[`--listen-peer-urls=${peer}`, `--initial-advertise-peer-urls=${peer}`, `--initial-cluster=default=${peer}`],
      ...secure,
    ],
    isReady: () => isHealthy(endpoint, tls),
  });
}

/** One etcd of several members. */
export async function startEtcdMembers(count: number) {
  const urls = (await freePorts(2 * count)).map((port) => `http://${HOST}:${port}`);
  const members = Array.from({ length: count }, (_, n) => ({
    name: `m${n}`,
    endpoint: urls[n],
    peer: urls[count + n],
  }));
  const cluster = members.map(({ name, peer }) => `${name}=${peer}`).join(',');
  const start = ({ name, endpoint, peer }: (typeof members)[number]) =>
    ServerProcess.start({
      program: 'etcd',
      endpoint,
      args: (home) => [
        ...[`--data-dir=${home}/data`, `--listen-client-urls=${endpoint}`, `--advertise-client-urls=${endpoint}`],
        ...[`--name=${name}`, `--listen-peer-urls=${peer}`, `--initial-advertise-peer-urls=${peer}`],
        `--initial-cluster=${cluster}`,
      ],
      isReady: () => isHealthy(endpoint, undefined),
    });
  return Promise.all(members.map(start));
}
