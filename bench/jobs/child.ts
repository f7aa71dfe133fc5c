// The entry point of every child process. It loads one job's module alone, so that memory figures are that job's.
export const jobs = {
  prepareSet: async () => (await import('../data/prepare.js')).prepareSet,
  timeOram: async () => (await import('../orams/time-oram.js')).timeOram,
  timeReplay: async () => (await import('../orams/time-oram.js')).timeReplay,
  buildHnsw: async () => (await import('../searches/indexes.js')).buildHnsw,
  buildCodes: async () => (await import('../searches/indexes.js')).buildCodes,
  findVamanaEfforts: async () => (await import('../searches/find-efforts.js')).findVamanaEfforts,
  findCompassEfforts: async () => (await import('../searches/find-efforts.js')).findCompassEfforts,
  timeSystem: async () => (await import('../searches/time-system.js')).timeSystem,
  importSet: async () => (await import('../ours/import.js')).importSet,
  keepGraph: async () => (await import('../ours/vault.js')).keepGraph,
  plannedTrees: async () => (await import('../ours/vault.js')).plannedTrees,
  findOurEfforts: async () => (await import('../ours/graph-efforts.js')).findOurEfforts,
  timeOurSearches: async () => (await import('../ours/time-searches.js')).timeOurSearches,
  timeSideBySide: async () => (await import('../ours/side-by-side.js')).timeSideBySide,
  buildUsearch: async () => (await import('../peers/usearch.js')).buildUsearch,
  timeUsearch: async () => (await import('../peers/usearch.js')).timeUsearch,
  buildSystem: async () => (await import('../races/build.js')).buildSystem,
  findChoices: async () => (await import('../races/tune.js')).findChoices,
  measureDefaults: async () => (await import('../races/defaults.js')).measureDefaults,
  serveTurns: async () => (await import('../races/runner.js')).serveTurns,
  measureTurnover: async () => (await import('../live/turnover.js')).measureTurnover,
  measureGrowth: async () => (await import('../live/growth.js')).measureGrowth,
  measureCheckpoint: async () => (await import('../live/checkpoint.js')).measureCheckpoint,
  searchAndDie: async () => (await import('../live/crash.js')).searchAndDie,
  timeRecovery: async () => (await import('../live/crash.js')).timeRecovery,
  profileRecovery: async () => (await import('../live/crash.js')).profileRecovery,
  measureFilters: async () => (await import('../live/filters.js')).measureFilters,
  useInTurn: async () => (await import('../tenants/collections.js')).useInTurn,
  upsertAndDie: async () => (await import('../live/large-run.js')).upsertAndDie,
  reopenAndCheck: async () => (await import('../live/large-run.js')).reopenAndCheck,
};

const [name, input] = process.argv.slice(2);
const job = (await jobs[name as keyof typeof jobs]()) as (input: unknown) => unknown;
try {
  process.send?.({ result: await job(JSON.parse(input)) }, () => process.exit());
} catch (error) {
  // These two explain themselves. Any other is a fault, and keeps its stack.
  if (!(error instanceof Error) || !['Error', 'OnyxError'].includes(error.name)) throw error;
  console.error(error.message);
  process.exit(1);
}
