// A real Kubernetes API server, with its etcd and the controllers that make pods, on loopback. There is no node.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const prefix = process.env.ONYX_KUBERNETES_DIR || join(homedir(), '.cache', 'onyx-test-kubernetes');
const packages = ['kubernetes-server', 'kubernetes-client', 'kubernetes-helm', 'etcd'];
const controllers = 'deployment,replicaset,serviceaccount,ephemeral-volume';

function install() {
  if (existsSync(join(prefix, 'bin', 'helm'))) return;
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  execFileSync('micromamba', ['create', ...flags, ...packages], { stdio: 'inherit' });
}

async function freeAddress() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return { port, url: `http://127.0.0.1:${port}` };
}

export async function startControlPlane() {
  install();
  const home = mkdtempSync(join(tmpdir(), 'onyx-kubernetes-'));
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(home, name), content);
    return join(home, name);
  };
  const [etcd, peer, api, token] = [await freeAddress(), await freeAddress(), await freeAddress(), randomUUID()];
  const cluster = { server: `https://127.0.0.1:${api.port}`, 'certificate-authority': join(home, 'apiserver.crt') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  // Nothing of the user's own is in this environment, so no other cluster can be reached.
  const env = { HOME: home, KUBECONFIG: file('config', JSON.stringify(config)) };
  const run = (program: string, ...args: string[]) =>
    spawnSync(join(prefix, 'bin', program), args, { env, encoding: 'utf8' });
  const children: ChildProcess[] = [];
  const start = (program: string, args: string[]) => {
    const log = openSync(join(home, `${program}.log`), 'a');
    const tiedToUs = ['--pdeathsig', 'KILL', join(prefix, 'bin', program), ...args];
    children.push(spawn('setpriv', tiedToUs, { env: { ...env, PATH: process.env.PATH }, stdio: ['ignore', log, log] }));
  };
  const stop = async () => {
    for (const child of children.reverse()) if (child.kill('SIGKILL')) await once(child, 'exit');
    rmSync(home, { recursive: true, force: true });
  };

  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = file('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  start('etcd', [
    ...[`--data-dir=${home}/etcd`, `--listen-client-urls=${etcd.url}`, `--advertise-client-urls=${etcd.url}`],
    ...[
      `--listen-peer-urls=${peer.url}`,
      `--initial-advertise-peer-urls=${peer.url}`,
      `--initial-cluster=default=${peer.url}`,
    ],
  ]);
  start('kube-apiserver', [
    ...[`--etcd-servers=${etcd.url}`, `--cert-dir=${home}`, '--bind-address=127.0.0.1', `--secure-port=${api.port}`],
    ...['--advertise-address=127.0.0.1', '--endpoint-reconciler-type=none', '--service-cluster-ip-range=10.0.0.0/24'],
    ...[`--token-auth-file=${file('tokens', `${token},test,1,system:masters`)}`, '--authorization-mode=RBAC'],
    ...[`--service-account-issuer=${cluster.server}`, `--service-account-key-file=${signingKey}`],
    `--service-account-signing-key-file=${signingKey}`,
  ]);
  for (
    let tries = 0;
    !existsSync(cluster['certificate-authority']) || run('kubectl', 'get', '--raw', '/readyz').status !== 0;
    tries++
  ) {
    await sleep(500);
    if (tries < 120) continue;
    const log = readFileSync(join(home, 'kube-apiserver.log'), 'utf8').slice(-2000);
    await stop();
    throw new Error(`The API server did not start:\n${log}`);
  }
  start('kube-controller-manager', [
    `--kubeconfig=${env.KUBECONFIG}`,
    '--secure-port=0',
    '--leader-elect=false',
    `--controllers=${controllers}`,
  ]);
  return { run, file, stop };
}
