// The one way in which a write reaches the log, the trees and memory. The caller is the collection's writer.

import { allowFor } from '../../clock/costs.js';
import { OnyxError } from '../../errors.js';
import type { Semaphore } from '../../locks.js';
import { encodeChanges } from '../../vault/log/changes.js';
import type { Vault } from '../../vault/vault.js';
import { warnProcess } from '../../warning.js';
import { applyToStores } from '../commit/apply.js';
import type { Draft } from '../commit/draft.js';
import { type Tally, tallyIn } from '../schema/tally.js';
import type { Serving } from '../serving/serving.js';
import type { Activation } from './activation.js';
import type { Current, Visible } from './current.js';

export interface CommitParts {
  vault: Vault;
  activation: Activation;
  /** Bounds the logs that are open at once, across collections. */
  appends: Semaphore;
}

type Failure = { error: unknown } | undefined;

/** What a step threw, if anything. */
async function failureOf(step: () => Promise<void>): Promise<Failure> {
  try {
    await step();
    return undefined;
  } catch (error) {
    return { error };
  }
}

async function makeVisible(serving: Serving, { changes, overwrites }: Draft): Promise<void> {
  if (overwrites) await applyToStores(serving, changes);
  await serving.resident.apply(changes);
}

/**
 * The write is durable by now. If the trees could not take it, the next load brings it from the log, so the call still
 * succeeds. Any other failure is a bug, which the caller must hear of.
 */
function recover(visible: Visible, activation: Activation, failure: Failure): void {
  const { serving, version } = visible;
  if (!failure || !version) return;
  visible.serving = undefined;
  const { error } = failure;
  if (!(error instanceof OnyxError && serving?.poisoned)) throw error;
  activation.reportDiscarded(version, `could not take a write (${error.code})`);
}

/**
 * Readers go on meanwhile. The next write waits for the words to be read, so that they cannot pile up. It waits for merges
 * only if the index may have reached a new rung: that decides which collections leave memory, which the host sees.
 */
export async function indexWords({ resident: { terms } }: Serving): Promise<void> {
  await terms.catchUp();
  const mayHaveRisen = terms.rung > terms.highestRung;
  // A merge that fails changes nothing, and is tried again after the next commit.
  const merging = (mayHaveRisen ? terms.settle() : terms.tidy()).catch((error: Error) =>
    warnProcess(`Could not tidy the text index: ${error.message}`),
  );
  if (mayHaveRisen) await merging;
}

/** Returns undefined, and writes nothing, if there is no draft. */
export async function commitFrame(
  current: Current,
  { vault, activation, appends }: CommitParts,
  makeDraft: (serving: Serving) => Promise<Draft | undefined>,
): Promise<{ tally: Tally; outgrown: boolean } | undefined> {
  const log = await vault.log(current.id);
  const logged = await current.read(async (serving) => {
    allowFor('draft');
    const draft = await makeDraft(serving);
    allowFor('commit');
    if (!draft) return undefined;
    await vault.upgrade();
    await appends.run(() => log.append(encodeChanges(draft.changes), draft.inserted));
    const staging = draft.overwrites ? undefined : await failureOf(() => applyToStores(serving, draft.changes));
    return { serving, draft, staging };
  });
  if (!logged) return undefined;
  const { serving, draft, staging } = logged;
  await current.publish(async (visible) => {
    visible.version &&= { ...visible.version, head: log.head };
    // Trees that were loaded afresh in between lack this write.
    if (visible.serving !== serving) visible.serving = undefined;
    else recover(visible, activation, staging ?? (await failureOf(() => makeVisible(serving, draft))));
  });
  await indexWords(serving);
  return { tally: tallyIn(draft.changes.note) ?? serving.resident.tally, outgrown: draft.outgrown };
}
