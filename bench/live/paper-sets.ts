/** The paper's large sets (its Table 3), its memory and disk for them (Table 4), and the memory that we allow. */
export const PAPER_SETS: Record<
  string,
  { count: number; dimensions: number; memoryBytes: number; diskBytes: number; capBytes: number }
> = {
  MARCO: { count: 8_800_000, dimensions: 768, memoryBytes: 0.76e9, diskBytes: 58.2e9, capBytes: 4e9 },
  WIKI: { count: 20_000_000, dimensions: 768, memoryBytes: 2.39e9, diskBytes: 170.6e9, capBytes: 4e9 },
  DEEP: { count: 60_000_000, dimensions: 96, memoryBytes: 2.99e9, diskBytes: 76.9e9, capBytes: 6e9 },
};
