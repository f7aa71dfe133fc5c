/**
 * The output of OpenAI's Batch API. Each line is the reply to one request: the caller's `custom_id`, and the embeddings
 * of that request's inputs in `response.body.data`. The line's own `id` means nothing to the caller.
 */
import { quote } from '../../errors.js';
import type { Notes } from '../notes.js';
import { figure, invalid } from '../problems.js';
import { follow, objectOf } from '../table/nested.js';
import type { Row } from '../table/rows.js';

const replyKeys = ['id', 'custom_id', 'response', 'error'];
const names = ['custom_id', 'embedding'];

export function isBatchReply(row: Row): boolean {
  return (
    row.names.includes('custom_id') &&
    row.names.includes('response') &&
    row.names.every((name) => replyKeys.includes(name))
  );
}

/** A row for each embedding in one reply. */
export function embeddingRows(file: string, row: Row, notes: Notes): Row[] {
  const reply = objectOf(row);
  const data = follow(reply, 'response.body.data')?.value;
  if (!Array.isArray(data) || data.length === 0) {
    const reason = (follow(reply, 'error.message') ?? follow(reply, 'response.body.error.message'))?.value;
    const cause = `request ${quote(reply.custom_id)} ${reason ? `failed: ${quote(reason)}` : 'has no embeddings'}.`;
    throw invalid(`${file}, line ${figure(row.at)}`, `${cause} Send it again, or remove the line.`);
  }
  const numbered = data.length > 1;
  if (numbered) notes.add('A request with several inputs gives a record for each, with ids such as "CUSTOM_ID:0".');
  return data.map((item, place) => {
    const id = numbered ? `${reply.custom_id}:${item?.index ?? place}` : reply.custom_id;
    return { at: row.at, size: row.size / data.length, names, cells: [id, item?.embedding] };
  });
}
