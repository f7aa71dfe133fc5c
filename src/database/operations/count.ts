import type { Condition } from '../../search/filter/condition.js';
import type { Serving } from '../serving/serving.js';

/** It makes no request: the catalog knows. */
export async function count({ catalog }: Serving, condition: Condition | undefined): Promise<number> {
  const matches = await catalog.matching(condition);
  return condition ? matches.count() : catalog.count;
}
