import { invalid, optionsOf, wholeNumber } from '../api/arguments.js';
import { IgnoredArguments } from '../api/ignored-arguments.js';
import { limits } from '../api/limits.js';
import type { Plan, PlanRequest } from '../api/types.js';
import { DEFAULT_PARAMETERS } from '../planning/capacity.js';
import { costOf } from '../planning/cost.js';
import { chooseLayout } from '../planning/next-layout.js';
import { checkSettings, SETTING_KEYS } from '../schema/settings.js';

const ignored = new IgnoredArguments();

/** What a collection of `count` records would cost, by the planner that `import` uses. It touches no disk. */
export function plan(request: PlanRequest): Plan;
export function plan(request: PlanRequest, ...extra: unknown[]): Plan {
  ignored.warn('plan', extra);
  const { count: givenCount, ...given } = optionsOf(request, ['count', ...SETTING_KEYS], 'the plan');
  const count = wholeNumber(givenCount, 'count', limits.capacity, 0);
  const settings = checkSettings(given);
  if (count > (settings.capacity ?? count)) {
    throw invalid(`count is ${count}, but capacity is fixed at ${settings.capacity}. Raise capacity, or leave it out.`);
  }
  return costOf(chooseLayout({ settings, liveCount: count, inserted: count }, DEFAULT_PARAMETERS), DEFAULT_PARAMETERS);
}
