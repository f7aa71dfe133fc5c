import { quote } from '../../errors.js';
import { Outlines } from '../../search/filter/outlines/outlines.js';
import { invalid, optionsOf, wholeNumber } from '../api/arguments.js';
import { IgnoredArguments } from '../api/ignored-arguments.js';
import { limits } from '../api/limits.js';
import type { Plan, PlanRequest } from '../api/types.js';
import { DEFAULT_PARAMETERS } from '../planning/capacity.js';
import { costOf, withOutlines } from '../planning/cost.js';
import { chooseLayout } from '../planning/next-layout.js';
import { estimatePacking } from '../planning/packing.js';
import { estimateRung, USUAL_RECORD_BYTES } from '../planning/term-memory.js';
import { checkSettings, DEFAULT_RECORD_BYTES, SETTING_KEYS, type Settings } from '../schema/settings.js';

const PLAN_KEYS = ['count', 'meanRecordBytes', 'largestRecordBytes', 'meanMetadataBytes', ...SETTING_KEYS] as const;
const USUAL_METADATA_BYTES = 64;

const ignored = new IgnoredArguments();

function recordSizes(request: PlanRequest, { maxRecordBytes }: Settings): { mean: number; largest: number } {
  const {
    largestRecordBytes: largest = maxRecordBytes,
    meanRecordBytes: mean = Math.min(USUAL_RECORD_BYTES, largest),
  } = request;
  if (largest > maxRecordBytes) {
    throw invalid(
      `largestRecordBytes is ${largest}, but maxRecordBytes is ${maxRecordBytes}. Raise it, or leave it out.`,
    );
  }
  if (typeof mean !== 'number' || !(mean >= 1 && mean <= largest)) {
    throw invalid(
      `meanRecordBytes must be between 1 and the largest record's ${largest} bytes, but is ${quote(mean)}.`,
    );
  }
  return { mean, largest };
}

/** What a collection of `count` records would cost, by the planner that `import` uses. It touches no disk. */
export function plan(request: PlanRequest): Plan;
export function plan(request: PlanRequest, ...extra: unknown[]): Plan {
  ignored.warn('plan', extra);
  const {
    count: givenCount,
    meanRecordBytes,
    largestRecordBytes,
    meanMetadataBytes = USUAL_METADATA_BYTES,
    ...given
  } = optionsOf(request, PLAN_KEYS, 'the plan');
  const count = wholeNumber(givenCount, 'count', limits.capacity, 0);
  if (largestRecordBytes !== undefined) wholeNumber(largestRecordBytes, 'largestRecordBytes', limits.maxRecordBytes);
  const isPacked = given.recordLayout === 'packed';
  const roomy = isPacked && (largestRecordBytes ?? 0) <= DEFAULT_RECORD_BYTES.packed;
  const settings = checkSettings({
    ...given,
    maxRecordBytes: given.maxRecordBytes ?? (roomy ? undefined : largestRecordBytes),
  });
  if (count > (settings.capacity ?? count)) {
    throw invalid(`count is ${count}, but capacity is fixed at ${settings.capacity}. Raise capacity, or leave it out.`);
  }
  const { mean, largest } = recordSizes(request, settings);
  const packing = isPacked ? estimatePacking(count, mean, largest, settings) : undefined;
  const layout = chooseLayout({ settings, packing, liveCount: count, inserted: count }, DEFAULT_PARAMETERS);
  const outlineBytes = count * wholeNumber(meanMetadataBytes, 'meanMetadataBytes', limits.maxRecordBytes);
  const cost = costOf(layout, DEFAULT_PARAMETERS, estimateRung(layout, count, mean));
  return withOutlines(cost, layout, Outlines.rungFor(layout.slots, outlineBytes));
}
