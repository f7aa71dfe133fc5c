import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startS3Mock } from '../support/s3-mock.js';
import { jsonLines, notes, workspace } from './workspace.js';

test('commands take a bucket for a directory, and back up between the two', async () => {
  const mock = await startS3Mock();
  onTestFinished(() => mock.stop());
  const { path, write, start } = workspace();
  // The mock answers from this process, which therefore must not block on the command.
  async function run(line, env = {}) {
    const { child, ended } = start(line, { ...mock.env, XDG_CACHE_HOME: path('cache'), ...env });
    const stdout = (await child.stdout.toArray()).join('');
    return { stdout, ...(await ended) };
  }
  write('notes.jsonl', jsonLines(notes));
  expect(await run('import s3://test/db notes notes.jsonl')).toMatchObject({ status: 0 });
  const writerOf = () => [...mock.objects.keys()].filter((key) => key.startsWith('test/db/writer/'));
  const writer = writerOf();
  const reads = ['backup s3://test/db copy', 'info s3://test/db', 'search s3://test/db notes --like a'];
  for (const { status, stderr } of await Promise.all(reads.map((line) => run(line)))) expect(status, stderr).toBe(0);
  expect(writerOf(), 'a command that only reads fences nobody').toEqual(writer);
  expect(await run('count s3://test/db notes --no-read-only')).toMatchObject({ stdout: '3\n' });
  expect(writerOf()).not.toEqual(writer);
  expect(await run('delete s3://test/db notes a')).toMatchObject({ status: 0 });
  expect(await run('backup s3://test/db copy --incremental')).toMatchObject({ status: 0 });
  expect((await run('backup copy s3://test/restored --no-anchor --json')).stdout).toBe(
    '{"directory":"s3://test/restored"}\n',
  );

  mock.token = 'from-the-command';
  write('credentials.json', JSON.stringify({ AccessKeyId: 'a', SecretAccessKey: 'b', SessionToken: mock.token }));
  const count = ['count', 's3://test/restored', 'notes', '--accept-rollback'];
  expect(await run([...count, '--s3-credentials-command', 'cat credentials.json'])).toMatchObject({ stdout: '2\n' });
  expect(existsSync(path('s3:'))).toBe(false);
});
