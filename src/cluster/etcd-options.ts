import { invalid, optionsOf } from '../database/api/arguments.js';
import { quote } from '../errors.js';
import { isLoopbackUrl } from '../loopback.js';

/** Where etcd is, and how to talk to it. */
export interface EtcdOptions {
  /** The URLs of its members, such as `https://etcd-0:2379`. Plain `http` is for loopback only. */
  endpoints: string | readonly string[];
  /** What every key begins with. Default: `onyx/`. Any number of databases can share one. */
  prefix?: string;
  /** In PEM: the authority that signed etcd's certificate, and this client's certificate and private key. */
  tls?: { ca?: string | Uint8Array; cert?: string | Uint8Array; key?: string | Uint8Array };
}

export interface CheckedEtcdOptions {
  endpoints: URL[];
  prefix: string;
  tls: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

function endpointOf(text: unknown): URL {
  const url = typeof text === 'string' && URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) throw invalid('An etcd endpoint takes no user name. Use a client certificate.');
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.pathname !== '/' || url.search) {
    throw invalid(`${quote(text)} is not an etcd endpoint. Give one like https://etcd-0:2379.`);
  }
  if (url.protocol === 'http:' && !isLoopbackUrl(url)) {
    throw invalid(`The host could answer in the place of ${url.origin}, so it would be no anchor. Use https.`);
  }
  return url;
}

function pemOf(value: unknown, name: string): Buffer | undefined {
  if (value === undefined) return undefined;
  const bytes = typeof value === 'string' || value instanceof Uint8Array ? Buffer.from(value) : undefined;
  if (bytes?.includes('-----BEGIN ')) return bytes;
  throw invalid(`etcd's tls.${name} must be the contents of a PEM file.`);
}

export function checkEtcdOptions(options: EtcdOptions): CheckedEtcdOptions {
  optionsOf(options, ['endpoints', 'prefix', 'tls'], "etcdAnchor's options");
  const { prefix = 'onyx/', tls = {} } = options;
  const endpoints = [options.endpoints ?? []].flat().map(endpointOf);
  if (endpoints.length === 0) throw invalid('etcd needs at least one endpoint, such as https://etcd-0:2379.');
  if (typeof prefix !== 'string') throw invalid(`etcd's prefix must be a string, not ${quote(prefix)}.`);
  optionsOf(tls, ['ca', 'cert', 'key'], "etcd's tls");
  const [ca, cert, key] = (['ca', 'cert', 'key'] as const).map((name) => pemOf(tls[name], name));
  if (!cert !== !key) throw invalid("etcd's client certificate and its key go together. Give both.");
  if ((ca || cert) && endpoints.some(({ protocol }) => protocol === 'http:')) {
    throw invalid('Certificates for etcd were given, but an endpoint begins with http://. Use https://.');
  }
  return { endpoints, prefix, tls: { ca, cert, key } };
}
