// A user's script, written against release 1.0.0. Never edit it to make it pass.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { command } from './command.js';

process.chdir(process.argv[2]);

/** Runs `onyx` with the words of `line`, and returns what it printed. */
function onyx(line, status = 0) {
  const env = { ...process.env, ONYX_KEY_FILE: 'onyx.key' };
  const result = spawnSync(process.execPath, [command, ...line.split(' ')], { env, encoding: 'utf8' });
  assert.equal(result.status, status, `onyx ${line}\n${result.stderr}`);
  return result.stdout;
}

const json = (line) => JSON.parse(onyx(`${line} --json`));

writeFileSync('notes.csv', 'key,body,point,user\na,first,"[0,0]",ann\nb,second,"[3,4]",bo\nc,third,"[6,8]",bo\n');
writeFileSync('queries.jsonl', '{"vector":[6,8]}\n');
onyx('keygen onyx.key');
onyx(
  'import data notes notes.csv --format csv --encoding utf-8 --header --id-column key --text-column body ' +
    '--vector-column point --metric l2 --filter-field user:keyword --max-record-bytes 1KiB --capacity 1k --memory 64MB ' +
    '--max-tags 4 --degree 16 --hint-bytes 1 --pruning-hint-bytes 2 --properties {"a":1} --work-memory 256MiB',
);
const [hit] = json(
  'search data notes --vector [0,0] -k 1 --filter {"user":"bo"} --with-vector --candidates 32 --rerank 16 --beam 2',
);
assert.deepEqual(hit, { id: 'b', distance: 5, text: 'second', metadata: { user: 'bo' }, vector: [3, 4] });
assert.equal(json('search data notes --like a --k 1 --cache-dir trees --trust-cache')[0].id, 'b');
assert.equal(json('search data notes --queries queries.jsonl --key-file onyx.key')[0].id, 'c');
assert.deepEqual(json('get data notes a --no-vector'), { id: 'a', text: 'first', metadata: { user: 'ann' } });
onyx('get data notes missing', 1);
onyx('count data notes --no-such-flag', 2);
onyx('delete data notes c');
assert.equal(onyx('count data notes --filter {"user":"bo"} --anchor-file onyx.key.anchor').trim(), '1');
onyx('configure data notes --filter-field when:datetime --drop-filter-field user --reset memory --candidates 48');
const { settings } = json('info data notes --no-count');
assert.deepEqual(
  [settings.filterFields, settings.maxRecordBytes, settings.capacity],
  [{ when: 'datetime' }, 1024, 1000],
);
onyx('tune data notes --recall 0.9 -k 1');
onyx('compact data notes');
onyx('export data notes out --format jsonl');
assert.equal(readFileSync('out', 'utf8').trim().split('\n').length, 2);
onyx('backup data copy');
onyx('verify copy --no-anchor');
onyx('keygen new.key');
onyx('rotate-key data --new-key-file new.key');
assert.match(onyx('collections data --key-file new.key --accept-rollback'), /notes/);
onyx('drop data notes --yes --key-file new.key');
const prices = '--ssd-iops 85000 --ssd-read 330MB --ssd-write 175MB --ssd-size 200GB --ssd-units 1 --ssd-price 7';
assert.match(
  onyx(`plan --count 1M --dimensions 128 ${prices} --vcpus 1 --vcpu-price 12 --memory-price 1 --json`),
  /"vaultBytes"/,
);
assert.match(onyx('audit --help'), /--output/);
