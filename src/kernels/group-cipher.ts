// The slot cipher for long streams: it runs on libuv's threads, so that the event loop stays free and other cores help.
import { assert } from '../errors.js';
import { nativeAddon } from './addon.js';
import { KEY_BYTES, portableSlotCipher, type SlotCipher, slotCipher } from './slot-cipher.js';

/** Less than this is done sooner than a thread wakes. */
export const LEAST_THREAD_BYTES = 64 * 1024;

/** Groups of packed slots. Group `i` starts at `i * groupBytes`, and its slots are numbered from `firstNonces[i]`. */
export interface SlotGroups {
  /** One key for all groups, or one for each. */
  keys: Uint8Array;
  firstNonces: Uint32Array;
  bytes: Uint8Array;
  groupBytes: number;
  groupSlots: number;
  plainBytes: number;
}

type Batch = [
  keys: Uint8Array,
  firstNonces: Uint32Array,
  bytes: Uint8Array,
  groupBytes: number,
  groupSlots: number,
  plainBytes: number,
];

/** Both say whether every slot succeeded. They copy the keys and nonces; leave `bytes` alone until they settle. */
export interface GroupKernels {
  sealGroups(...batch: Batch): Promise<boolean>;
  openGroups(...batch: Batch): Promise<boolean>;
}

function runHere(cipher: SlotCipher, sealing: boolean, batch: Batch): boolean {
  const [keys, firstNonces, bytes, groupBytes, groupSlots, plainBytes] = batch;
  let succeeded = true;
  firstNonces.forEach((nonce, group) => {
    const key = keys.length === KEY_BYTES ? keys : keys.subarray(group * KEY_BYTES, (group + 1) * KEY_BYTES);
    const slots = bytes.subarray(group * groupBytes, (group + 1) * groupBytes);
    if (sealing) cipher.sealSlots(key, nonce, slots, groupSlots, plainBytes);
    else succeeded = cipher.openSlots(key, nonce, slots, groupSlots, plainBytes) && succeeded;
  });
  return succeeded;
}

/** The twin has no thread, so it lets the event loop turn between groups. */
async function runInTurns(sealing: boolean, [keys, firstNonces, bytes, groupBytes, ...slots]: Batch): Promise<boolean> {
  const [ownKeys, nonces] = [Uint8Array.from(keys), Uint32Array.from(firstNonces)];
  const step = Math.ceil(LEAST_THREAD_BYTES / groupBytes);
  let succeeded = true;
  for (let first = 0; first < nonces.length; first += step) {
    if (first > 0) await new Promise(setImmediate);
    const stepKeys = ownKeys.length === KEY_BYTES ? ownKeys : ownKeys.subarray(first * KEY_BYTES);
    const rest = bytes.subarray(first * groupBytes);
    const batch: Batch = [stepKeys, nonces.subarray(first, first + step), rest, groupBytes, ...slots];
    succeeded = runHere(portableSlotCipher, sealing, batch) && succeeded;
  }
  ownKeys.fill(0);
  return succeeded;
}

export const portableGroupKernels: GroupKernels = {
  sealGroups: (...batch) => runInTurns(true, batch),
  openGroups: (...batch) => runInTurns(false, batch),
};

export class GroupCipher {
  private readonly cipher = slotCipher();
  private readonly kernels = nativeAddon<GroupKernels>() ?? portableGroupKernels;

  async seal(groups: SlotGroups): Promise<void> {
    assert(await this.run(true, groups), 'OpenSSL seals every slot');
  }

  /** Whether all slots are genuine. If not, no slot's content may be used. */
  open(groups: SlotGroups): Promise<boolean> {
    return this.run(false, groups);
  }

  private async run(sealing: boolean, groups: SlotGroups): Promise<boolean> {
    const { keys, firstNonces, bytes, groupBytes, groupSlots, plainBytes } = groups;
    const batch: Batch = [keys, firstNonces, bytes, groupBytes, groupSlots, plainBytes];
    if (firstNonces.length * groupBytes < LEAST_THREAD_BYTES) return runHere(this.cipher, sealing, batch);
    return sealing ? this.kernels.sealGroups(...batch) : this.kernels.openGroups(...batch);
  }
}
