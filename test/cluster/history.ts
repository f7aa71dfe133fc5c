// The model that a cluster's history is held against: each key is a register, and every call takes effect at one moment
// between its start and its answer. A write with no answer may take effect at any later moment, or never.
//
// Every write has a value of its own, so the check needs no search. A value, with the reads that returned it, must have
// been current throughout some span; the history is sound unless two such demands collide (Gibbons and Korach, "Testing
// Shared Memories", 1997).

export interface Call {
  key: string;
  /** Undefined for a read that found nothing. */
  value: string | undefined;
  start: number;
  /** Infinite for a write that was not acknowledged. */
  end: number;
}

interface Span {
  value: string | undefined;
  firstEnd: number;
  lastStart: number;
}

function faultsOfKey(key: string, writes: Call[], reads: Call[]): string[] {
  const faults = [];
  const never = Number.NEGATIVE_INFINITY;
  const all = [{ key, value: undefined, start: never, end: never }, ...writes];
  const starts = new Map(all.map(({ value, start }) => [value, start]));
  const spans = new Map<unknown, Span>(
    all.map(({ value, start, end }) => [value, { value, firstEnd: end, lastStart: start }]),
  );
  for (const { value, start, end } of reads) {
    const span = spans.get(value);
    if (!span || end < starts.get(value)) faults.push(`${key}: ${value} was read, but not written by then`);
    else Object.assign(span, { firstEnd: Math.min(span.firstEnd, end), lastStart: Math.max(span.lastStart, start) });
  }
  // These were current for all of their span. Each of the others was for some moment within its own.
  const lasting = [...spans.values()].filter(({ firstEnd, lastStart }) => firstEnd < lastStart);
  for (const one of lasting) {
    for (const other of spans.values()) {
      if (other === one || !(other.firstEnd < one.lastStart && one.firstEnd < other.lastStart)) continue;
      faults.push(`${key}: ${one.value} was read after ${other.value} had replaced it`);
    }
  }
  return faults;
}

function byKey(calls: Call[]) {
  const groups = new Map<string, Call[]>();
  for (const call of calls) groups.get(call.key)?.push(call) ?? groups.set(call.key, [call]);
  return groups;
}

/** What is wrong with a history. It is linearizable if nothing is. */
export function faultsOf(writes: Call[], reads: Call[]): string[] {
  const written = byKey(writes);
  return [...byKey(reads)].flatMap(([key, own]) => faultsOfKey(key, written.get(key) ?? [], own));
}
