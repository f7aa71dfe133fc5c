/** The most often that one statistical test may fail with no leak. An audit makes up to 23 of them. */
const FALSE_ALARM_RATE = 1e-8;

/** The most right guesses that luck explains: the binomial tail beyond it is within the false alarm rate. */
export function mostLuckyGuesses(guesses: number, chance: number): number {
  let logTerm = guesses * Math.log(chance);
  for (let right = guesses, tail = 0; right > 0; right--) {
    tail += Math.exp(logTerm);
    if (tail > FALSE_ALARM_RATE) return right;
    logTerm += Math.log((right / (guesses - right + 1)) * ((1 - chance) / chance));
  }
  return 0;
}

/**
 * For n uniform draws from k values, P[n × divergence >= t] <= e^-t (et / (k - 1))^(k - 1) where t > k - 1. Unlike the
 * chi-squared approximation, this Chernoff bound holds far out in the tail and for few draws.
 */
function mostLuckyDivergence(choices: number): number {
  const freedom = choices - 1;
  let limit = choices;
  while (freedom * (1 + Math.log(limit / freedom)) - limit > Math.log(FALSE_ALARM_RATE)) limit++;
  return limit;
}

/** How far draws from 0 to `choices` - 1 are from uniform, by the G-test. Luck explains up to 1. */
export function unevenness(draws: number[], choices: number): number {
  const counts = new Uint32Array(choices);
  for (const draw of draws) counts[draw]++;
  let divergence = 0;
  for (const count of counts) if (count > 0) divergence += count * Math.log((count * choices) / draws.length);
  return divergence / mostLuckyDivergence(choices);
}

/** How well `earlier` predicts `later`, place by place. If it does not, their differences are uniform too. */
export function linkage(earlier: number[], later: number[], choices: number): number {
  const differences = later.slice(0, earlier.length).map((draw, index) => (draw - earlier[index] + choices) % choices);
  return unevenness(differences, choices);
}
