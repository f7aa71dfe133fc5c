/** The turns still to be taken. Each round starts one lane further on, so that none is always first. */
export function turnsLeft(taken: Record<string, number>, rounds: number): string[] {
  const labels = Object.keys(taken);
  return Array.from({ length: rounds }, (_, round) =>
    labels.map((_, place) => labels[(round + place) % labels.length]).filter((label) => taken[label] <= round),
  ).flat();
}
