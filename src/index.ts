export { etcdAnchor } from './cluster/etcd-anchor.js';
export type { EtcdOptions } from './cluster/etcd-options.js';
export { generateKey } from './crypto/keys.js';
export type * from './database/api/audit-types.js';
export type {
  BackupOptions,
  Collection,
  Database,
  DatabaseInfo,
  OpenOptions,
  RotateOptions,
} from './database/api/handles.js';
export { limits } from './database/api/limits.js';
export type * from './database/api/query-types.js';
export type * from './database/api/types.js';
export { open } from './database/open.js';
export { plan } from './database/operations/plan.js';
export { recordBytes } from './database/schema/record.js';
export type { IoEvent } from './disk/traced-disk.js';
export { type ErrorCode, OnyxError } from './errors.js';
export type { Anchor } from './vault/anchor.js';
export type { S3Credentials, S3Options } from './vault/bucket/options.js';
export { fileAnchor } from './vault/file-anchor.js';
