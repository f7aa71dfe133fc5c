import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { Option } from 'commander';
import { OnyxError, type S3Credentials, type S3Options } from '../../index.js';
import { parseCount } from './arguments.js';

const COMMAND_TIMEOUT_MS = 60_000;

/** What `s3Flags` parse to. The endpoint, the region and lasting credentials come from the `AWS_*` variables. */
export interface S3Flags {
  s3CredentialsCommand?: string;
  s3KeepSeconds?: number;
}

export function s3Flags(): Option[] {
  return [
    new Option('--s3-credentials-command <command>', 'prints credentials for s3:// (default: the AWS_* variables)'),
    new Option('--s3-keep-seconds <n>', 'how long replaced files stay in a bucket (default: 600)').argParser(
      parseCount,
    ),
  ];
}

/** It prints what AWS's tools expect of a `credential_process`. Messages quote neither the command nor its output. */
async function credentialsFrom(command: string): Promise<S3Credentials> {
  try {
    const { stdout } = await promisify(exec)(command, { timeout: COMMAND_TIMEOUT_MS });
    const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = JSON.parse(stdout);
    const expiration = Expiration ? new Date(Expiration) : undefined;
    return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken, expiration };
  } catch {
    throw new OnyxError('IO', 'The S3 credentials command failed, or printed no JSON. Run it by itself to see why.');
  }
}

export function s3OptionsFrom({ s3CredentialsCommand: command, s3KeepSeconds }: S3Flags): S3Options {
  return {
    credentials: command === undefined ? undefined : () => credentialsFrom(command),
    keepSeconds: s3KeepSeconds,
  };
}
