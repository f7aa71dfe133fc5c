// Installs the chart into a real API server. Its pods are admitted and never run, since there is no node.
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createProgram } from '../../dist/cli/program.js';
import { startControlPlane } from './control-plane.js';

const chart = fileURLToPath(new URL('../../deploy/helm/onyx', import.meta.url));
const least = {
  image: 'onyx:test',
  bucket: { location: 's3://vectors/main/' },
  etcd: { endpoints: ['https://etcd-0.invalid:2379', 'https://etcd-1.invalid:2379'], secret: 'etcd' },
  masterKey: { secret: 'key' },
  apiKey: { secret: 'api' },
  tls: { secret: 'tls' },
};

let plane: Awaited<ReturnType<typeof startControlPlane>>;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane?.stop());

function ok(program: string, ...args: string[]) {
  const { status, stdout, stderr } = plane.run(program, ...args);
  expect(status, stdout + stderr).toBe(0);
  expect(stderr).not.toMatch(/warning/i);
  return stdout;
}

const valuesFile = (values: object) => ['--values', plane.file('values.json', JSON.stringify({ ...least, ...values }))];
const list = (namespace: string, kind: string) =>
  JSON.parse(ok('kubectl', 'get', kind, '-n', namespace, '-o', 'json')).items;

/** Into a namespace that admits only pods of Kubernetes' strictest standard. Returns those pods. */
async function install(namespace: string, values: object, podCount: number) {
  ok('kubectl', 'create', 'namespace', namespace);
  ok('kubectl', 'label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted');
  ok('helm', 'lint', '--strict', chart, ...valuesFile(values));
  // Unlike Helm, this refuses a field that the server does not know.
  const rendered = plane.file('rendered.yaml', ok('helm', 'template', 'onyx', chart, ...valuesFile(values)));
  ok('kubectl', 'apply', '--dry-run=server', '--validate=strict', '-n', namespace, '-f', rendered);
  ok('helm', 'install', 'onyx', chart, '-n', namespace, ...valuesFile(values));
  await expect.poll(() => list(namespace, 'pods').length, { timeout: 60_000, interval: 500 }).toBe(podCount);
  return list(namespace, 'pods');
}

/** What the command line itself makes of a pod's arguments. Nothing is run. */
async function parsed({ spec }) {
  const program = createProgram();
  const [name] = spec.containers[0].args;
  const command = program.commands.find((known) => known.name() === name).action(() => {});
  await program.parseAsync(spec.containers[0].args, { from: 'user' });
  return { name, operands: command.args, ...command.opts() };
}

function selectedBy(namespace: string, service: string, pods) {
  const { selector } = list(namespace, 'services').find(({ metadata }) => metadata.name === service).spec;
  return pods.filter(({ metadata }) =>
    Object.entries(selector).every(([key, value]) => metadata.labels[key] === value),
  );
}

test('one database: three servers behind one Service, which can be scaled but not sharded', async () => {
  const pods = await install('single', {}, 3);
  expect(selectedBy('single', 'onyx', pods)).toHaveLength(3);
  expect(await parsed(pods[0])).toMatchObject({
    name: 'serve',
    operands: ['s3://vectors/main/shard-0'],
    keyFile: '/etc/onyx/key/onyx.key',
    etcd: least.etcd.endpoints,
    cacheDir: '/trees',
    preload: true,
  });
  expect(pods[0].spec.containers[0].readinessProbe.httpGet).toMatchObject({ path: '/readyz', scheme: 'HTTPS' });
  ok('helm', 'upgrade', 'onyx', chart, '-n', 'single', ...valuesFile({ servers: 4 }));
  await expect.poll(() => list('single', 'pods').length, { timeout: 60_000, interval: 500 }).toBe(4);
  expect(plane.run('helm', 'upgrade', 'onyx', chart, '-n', 'single', ...valuesFile({ shards: 2 })).stderr).toMatch(
    /onyx copy/,
  );
});

test('shards: routers in front, a local volume for each server, and a key by attestation', async () => {
  const runtime = {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'confidential' },
    handler: 'kata',
  };
  ok('kubectl', 'apply', '-f', plane.file('runtime.json', JSON.stringify(runtime)));
  const command = 'node "/opt/onyx/keys/azure.js" # a: b';
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  const values = {
    shards: 4,
    servers: 2,
    masterKey: { command },
    bucket: { ...least.bucket, secret: 's3' },
    trees: { storageClass: 'local-ssd', size: '500Gi' },
    runtimeClassName: 'confidential',
    args: ['--lease', '10'],
    router: { args: ['--vector-type', 'int8'] },
    env: [{ name: 'ONYX_KEY_ID', value: 'onyx' }],
    sidecars: [{ name: 'skr', image: 'skr:test', securityContext }],
    podLabels: { team: 'search' },
  };
  const pods = await install('sharded', values, 10);
  const routers = selectedBy('sharded', 'onyx', pods);
  expect(routers).toHaveLength(2);
  const { name, shard: urls, vectorType } = await parsed(routers[0]);
  expect([name, urls.length, vectorType]).toEqual(['route', 4, 'int8']);
  for (const [index, url] of urls.entries()) {
    const servers = selectedBy('sharded', new URL(url).hostname, pods);
    expect(servers).toHaveLength(2);
    expect(await parsed(servers[0])).toMatchObject({
      operands: [`s3://vectors/main/shard-${index}`],
      keyCommand: command,
      lease: 10,
    });
  }
  const classes = () => list('sharded', 'persistentvolumeclaims').map(({ spec }) => spec.storageClassName);
  await expect.poll(classes, { timeout: 60_000, interval: 500 }).toEqual(Array(8).fill('local-ssd'));
  expect(list('sharded', 'poddisruptionbudgets')).toHaveLength(5);
});

test('values that cannot work, or would not be safe, are refused by name', () => {
  const refusals: [object, RegExp][] = [
    [{ image: '' }, /image/],
    [{ tls: { secret: '' } }, /tls.secret/],
    [{ bucket: { location: '/data' } }, /bucket.location/],
    [{ etcd: { ...least.etcd, endpoints: ['http://etcd.invalid:2379'] } }, /etcd.endpoints/],
    [{ masterKey: { secret: '' } }, /one of masterKey/],
    [{ masterKey: { secret: 'key', command: 'true' } }, /one of masterKey/],
  ];
  for (const [values, message] of refusals)
    expect(plane.run('helm', 'template', 'onyx', chart, ...valuesFile(values)).stderr).toMatch(message);
});
