export interface WriteLoad {
  /** Records in each call. */
  batch: number;
  callers: number;
}

export const BATCH = 100;
export const IN_BATCHES: WriteLoad = { batch: BATCH, callers: 1 };

export const WRITE_LOADS: Record<string, WriteLoad> = {
  'batches of 100': IN_BATCHES,
  '64 single callers': { batch: 1, callers: 64 },
};
