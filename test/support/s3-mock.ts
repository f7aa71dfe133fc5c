// As much of S3 as Onyx uses, in memory, after Amazon's API reference. It checks no signature: the real servers of
// test/cluster do. Every bucket exists, unless it is named `missing`.
import { createHash, randomUUID } from 'node:crypto';
import { sendS3Error, serveOnLoopback } from './loopback.js';

const LEAST_PART_BYTES = 5 * 2 ** 20;
const tag = (name, text) =>
  `<${name}>${String(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`)}</${name}>`;
const textsOf = (xml, name) =>
  [...String(xml).matchAll(new RegExp(`<${name}>(.*?)</${name}>`, 'g'))].map(([, text]) =>
    text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)),
  );
const storedOf = (body) => ({ body, at: new Date(), etag: `"${randomUUID()}"` });
const xml = (root, ...inside) => ({
  body: `<${root} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">${inside.join('')}</${root}>`,
});
const error = (status, code) => ({ status, code });

class S3Mock {
  /** By `bucket/key`. */
  objects = new Map();
  uploads = new Map();
  /** Each as `METHOD /path?query`. */
  requests = [];
  pageKeys = 1000;
  ignoresConditions = false;
  /** If set, any other session token has expired. */
  token = undefined;

  answer({ method, url, headers }, body) {
    this.requests.push(`${method} ${url}`);
    const { pathname, searchParams: query } = new URL(url, 'http://mock');
    const path = decodeURIComponent(pathname.slice(1));
    const [bucket] = path.split('/');
    if (!headers.authorization) return error(403, 'AccessDenied');
    if (this.token && headers['x-amz-security-token'] !== this.token) return error(400, 'ExpiredToken');
    if (bucket === 'missing') return error(404, 'NoSuchBucket');
    if (method === 'PUT' && headers['x-amz-content-sha256'] !== createHash('sha256').update(body).digest('hex')) {
      return error(400, 'XAmzContentSHA256Mismatch');
    }
    if (path === bucket) return this.onBucket(bucket, query, body);
    const isRefused = headers['if-none-match'] === '*' && this.objects.has(path) && !this.ignoresConditions;
    if (query.has('uploads')) return this.beginUpload(path);
    if (query.has('uploadId')) return this.onUpload(method, query, body, isRefused);
    if (method === 'PUT') return isRefused ? error(412, 'PreconditionFailed') : this.store(path, body);
    if (method !== 'DELETE') return this.read(path, headers.range);
    this.objects.delete(path);
    return { status: 204 };
  }

  store(path, body) {
    this.objects.set(path, storedOf(body));
    return {};
  }

  read(path, range) {
    const { body } = this.objects.get(path) ?? {};
    if (!body) return error(404, 'NoSuchKey');
    if (!range) return { body, headers: { 'content-length': body.length } };
    const [first, last] = range.match(/\d+/g).map(Number);
    return first < body.length ? { status: 206, body: body.subarray(first, last + 1) } : error(416, 'InvalidRange');
  }

  onBucket(bucket, query, body) {
    const keyOf = (path) => path.slice(bucket.length + 1);
    if (query.has('delete')) {
      const keys = textsOf(body, 'Key');
      if (keys.length > 1000) return error(400, 'MalformedXML');
      for (const key of keys) this.objects.delete(`${bucket}/${key}`);
      return { body: '<DeleteResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"/>' };
    }
    const prefix = `${bucket}/${query.get('prefix') ?? ''}`;
    if (!query.has('uploads')) return this.list(prefix, query, keyOf);
    const uploads = [...this.uploads].filter(([, { path }]) => path.startsWith(prefix));
    const each = ([id, { path }]) => `<Upload>${tag('Key', keyOf(path))}${tag('UploadId', id)}</Upload>`;
    return xml('ListMultipartUploadsResult', ...uploads.map(each));
  }

  list(prefix, query, keyOf) {
    const token = query.get('continuation-token');
    const after = token ? Buffer.from(token, 'base64').toString() : (query.get('start-after') ?? '');
    const rolledUp = (path) => {
      const slash = query.has('delimiter') ? path.indexOf('/', prefix.length) : -1;
      return slash < 0 ? path : path.slice(0, slash + 1);
    };
    const paths = new Set([...this.objects.keys()].filter((path) => path.startsWith(prefix)).map(rolledUp));
    const all = [...paths].filter((path) => keyOf(path) > after).sort();
    const page = all.slice(0, Math.min(this.pageKeys, Number(query.get('max-keys') ?? 1000)));
    const entries = page.map((path) => {
      if (!this.objects.has(path)) return `<CommonPrefixes>${tag('Prefix', keyOf(path))}</CommonPrefixes>`;
      const { body, at, etag } = this.objects.get(path);
      const facts = tag('LastModified', at.toISOString()) + tag('ETag', etag) + tag('Size', body.length);
      return `<Contents>${tag('Key', keyOf(path))}${facts}</Contents>`;
    });
    const isTruncated = page.length < all.length;
    const next = isTruncated ? tag('NextContinuationToken', Buffer.from(keyOf(page.at(-1))).toString('base64')) : '';
    return xml('ListBucketResult', tag('Prefix', keyOf(prefix)), tag('IsTruncated', isTruncated), next, ...entries);
  }

  beginUpload(path) {
    const id = `${randomUUID()}+/=`;
    this.uploads.set(id, { path, parts: new Map() });
    return xml('InitiateMultipartUploadResult', tag('UploadId', id));
  }

  onUpload(method, query, body, isRefused) {
    const upload = this.uploads.get(query.get('uploadId'));
    if (!upload) return error(404, 'NoSuchUpload');
    if (method === 'PUT') {
      const etag = `"${createHash('md5').update(body).digest('hex')}"`;
      upload.parts.set(`${query.get('partNumber')} ${etag}`, body);
      return { headers: { etag } };
    }
    if (method === 'POST') {
      const tags = textsOf(body, 'ETag');
      const parts = textsOf(body, 'PartNumber').map((number, index) => upload.parts.get(`${number} ${tags[index]}`));
      if (isRefused) return error(412, 'PreconditionFailed');
      if (parts.includes(undefined)) return error(400, 'InvalidPart');
      if (parts.slice(0, -1).some(({ length }) => length < LEAST_PART_BYTES)) return error(400, 'EntityTooSmall');
      this.store(upload.path, Buffer.concat(parts));
    }
    this.uploads.delete(query.get('uploadId'));
    return method === 'POST' ? xml('CompleteMultipartUploadResult') : { status: 204 };
  }
}

/** `s3` is for `open`, and `env` for a child process. The caller stops it. */
export async function startS3Mock() {
  const mock = new S3Mock();
  const { endpoint, stop } = await serveOnLoopback((request, sent, response) => {
    const { status = 200, code, headers, body } = mock.answer(request, sent);
    if (code) sendS3Error(response, status, code);
    else response.writeHead(status, headers).end(body);
  });
  const credentials = { accessKeyId: 'mock', secretAccessKey: 'mock-secret' };
  return Object.assign(mock, { endpoint, stop, ...accessTo(endpoint, credentials) });
}

export function accessTo(endpoint, credentials) {
  return {
    s3: { endpoint, region: 'us-east-1', credentials },
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: '',
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: '',
    },
    location: () => `s3://onyx-test/${randomUUID().slice(0, 13)}`,
  };
}
