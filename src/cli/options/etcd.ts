import { readFileSync } from 'node:fs';
import { Option } from 'commander';
import { type EtcdOptions, etcdAnchor, OnyxError } from '../../index.js';
import { checkAsUsage, reasonOf, UsageError } from '../failure.js';

/** What `etcdOptions` parse to. */
export interface EtcdFlags {
  etcd?: string[];
  etcdPrefix?: string;
  etcdCa?: string;
  etcdCert?: string;
  etcdKey?: string;
}

export function etcdOptions(): Option[] {
  const addEndpoints = (text: string, earlier: string[] = []): string[] => [
    ...earlier,
    ...text.split(',').map((endpoint) => endpoint.trim()),
  ];
  return [
    new Option('--etcd <url>', 'keep the anchor in etcd; repeat it for each member')
      .argParser(addEndpoints)
      .conflicts(['anchorFile', 'anchor']),
    new Option('--etcd-prefix <text>', 'what its keys begin with (default: onyx/)'),
    new Option('--etcd-ca <file>', "the authority that signed etcd's certificate, in PEM"),
    new Option('--etcd-cert <file>', 'a client certificate for etcd, in PEM'),
    new Option('--etcd-key <file>', 'its private key, in PEM'),
  ];
}

export function readPem(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    throw new OnyxError('IO', `Cannot read ${path}: ${reasonOf(cause)}.`, { cause });
  }
}

export function etcdOf({ etcd: endpoints, etcdPrefix: prefix, ...flags }: EtcdFlags): EtcdOptions | undefined {
  const files = [flags.etcdCa, flags.etcdCert, flags.etcdKey];
  if (!endpoints) {
    if ([prefix, ...files].every((value) => value === undefined)) return undefined;
    throw new UsageError('--etcd-prefix, --etcd-ca, --etcd-cert and --etcd-key need --etcd URL.');
  }
  const [ca, cert, key] = files.map((path) => (path === undefined ? undefined : readPem(path)));
  const options = { endpoints, prefix, tls: { ca, cert, key } };
  checkAsUsage(() => etcdAnchor(options));
  return options;
}
