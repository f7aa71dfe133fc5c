/** Lets a source clean up. One that is stalled cannot do so yet, so nobody waits for it. */
export function dismiss(iterator: AsyncIterator<unknown>): void {
  Promise.resolve(iterator.return?.()).catch(() => undefined);
}

async function* asAsync<Item>(source: Iterable<Item> | AsyncIterable<Item>): AsyncGenerator<Item, void> {
  yield* source;
}

export function iteratorOf<Item>(source: Iterable<Item> | AsyncIterable<Item>): AsyncIterator<Item> {
  return Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : asAsync(source);
}

/** The items of a caller's source, until the signal aborts: at once, even while the source gives nothing. */
export async function* untilAborted<Item>(
  source: Iterable<Item> | AsyncIterable<Item>,
  signal: AbortSignal,
): AsyncGenerator<Item, void> {
  const iterator = iteratorOf(source);
  // One listener serves every item. Racing each against one promise would keep them all in memory.
  let interrupt: (reason: unknown) => void = () => undefined;
  const onAbort = (): void => interrupt(signal.reason);
  signal.addEventListener('abort', onAbort);
  let ended = false;
  try {
    while (!ended) {
      signal.throwIfAborted();
      const step = await new Promise<IteratorResult<Item>>((resolve, reject) => {
        interrupt = reject;
        Promise.resolve(iterator.next()).then(resolve, reject);
      });
      if (step.done) ended = true;
      else yield step.value;
    }
  } finally {
    signal.removeEventListener('abort', onAbort);
    if (!ended) dismiss(iterator);
  }
}
