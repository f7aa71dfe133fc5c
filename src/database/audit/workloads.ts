import type { Random } from '../../crypto/random.js';
import type { Condition } from '../../search/filter/condition.js';
import { readingFilter } from '../api/arguments.js';

export const QUERIES = 8;
const PAIR_SEARCHES = 48;
const LESSONS_PER_QUERY = 4;
const TRIALS = 128;

/** A search for the sample's vector number `query`. */
export interface Question {
  query: number;
  condition?: Condition;
}

/** `repeated` and `varied` agree in all that is public. The observer learns from `lessons`, and guesses `trials`. */
export type Workloads<Item> = Record<'repeated' | 'varied' | 'lessons' | 'trials', Item[]>;

export function drawWorkloads(random: Random): Workloads<Question> {
  const nothing = readingFilter({ $id: 'no such id' });
  return {
    repeated: Array.from({ length: PAIR_SEARCHES }, () => ({ query: 0 })),
    varied: Array.from({ length: PAIR_SEARCHES }, (_, query) => ({
      query,
      condition: query % 8 === 7 ? nothing : undefined,
    })),
    lessons: Array.from({ length: QUERIES * LESSONS_PER_QUERY }, (_, index) => ({ query: index % QUERIES })),
    // Each is drawn afresh, so with no leak the number of right guesses is exactly binomial.
    trials: Array.from({ length: TRIALS }, () => ({ query: random.below(QUERIES) })),
  };
}

/** Asks every question in turn. */
export async function runWorkloads<Answer>(
  workloads: Workloads<Question>,
  ask: (question: Question) => Promise<Answer>,
): Promise<Workloads<Answer>> {
  const answers: Workloads<Answer> = { repeated: [], varied: [], lessons: [], trials: [] };
  for (const name of Object.keys(answers) as (keyof typeof answers)[]) {
    for (const question of workloads[name]) answers[name].push(await ask(question));
  }
  return answers;
}
