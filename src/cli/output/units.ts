export function formatCount(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

/** "1 record", "2,000 records". */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

/** Three significant digits, which is all that a size or an estimate deserves. */
export function formatRounded(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  let power = 0;
  while (power < units.length - 1 && bytes / 1000 ** power >= 999.5) power++;
  return `${formatRounded(bytes / 1000 ** power)} ${units[power]}`;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 999.5) return `${formatRounded(milliseconds)} ms`;
  if (milliseconds < 9950) return `${(milliseconds / 1000).toFixed(1)} s`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}
