import type { Effort, Plan } from '../../index.js';
import type { Fact } from './table.js';
import { counted, formatBytes, formatCount } from './units.js';

export function formatEffort({ candidates, rerank, beam, scan }: Effort): string {
  if (scan !== undefined) return `scan ${formatCount(scan)}, rerank ${rerank}`;
  return `candidates ${candidates}, rerank ${rerank}, beam ${beam}`;
}

/** What a collection costs, as `info` and `plan` both show it. */
export function planFacts({ mode, capacity, effort, hints, memory, disk, query }: Plan): Fact[] {
  const serving = `${formatBytes(memory.usedBytes)} of a budget of ${formatBytes(memory.budgetBytes)}`;
  const { textIndexBytes, autoFilterBytes } = memory;
  const words: Fact[] = textIndexBytes ? [['text index', `${formatBytes(textIndexBytes)} of that memory`]] : [];
  const outlines: Fact[] = autoFilterBytes ? [['filters', `${formatBytes(autoFilterBytes)} of that memory`]] : [];
  if (mode === 'small') {
    return [
      ['capacity', counted(capacity, 'record')],
      ['mode', 'small: held in memory and searched exactly, with no disk reads'],
      ['memory', serving],
      ...words,
      ...outlines,
      ['disk', formatBytes(disk.vaultBytes)],
    ];
  }
  const parts = `vault ${formatBytes(disk.vaultBytes)}, trees ${formatBytes(disk.treeBytes)}`;
  const traffic = `${formatBytes(query.readBytes)} read, ${formatBytes(query.writeBytes)} written`;
  return [
    ['capacity', counted(capacity, 'record')],
    ['mode', 'large: served from the oblivious trees on disk'],
    ['effort', formatEffort(effort)],
    [
      'hints',
      `${hints.hintBytes} B in memory${hints.pruningHintBytes ? `, ${hints.pruningHintBytes} B for pruning` : ''}`,
    ],
    ['memory', `${serving}; a build needs at least ${formatBytes(memory.buildBytes)} more`],
    ...words,
    ...outlines,
    ['disk', `${formatBytes(disk.vaultBytes + disk.treeBytes)} (${parts})`],
    ['one query', `${formatCount(query.requests)} requests in ${counted(query.rounds, 'round')}, ${traffic}`],
  ];
}
