/**
 * The audit page's two kinds of chart, as inline SVG. Only numbers and our own wording go into them, so nothing here
 * needs escaping. Positions are in the units of each chart's `viewBox`, and the page scales it.
 */
import type { AuditResult, AuditTrace } from '../../index.js';
import { formatBytes } from '../output/units.js';
import { formatShare } from './wording.js';

export const colours = { plain: '#c8501e', onyx: '#176b87', ink: '#1b2430', faint: '#626d7a', line: '#dde2e8' };

function svg(width: number, height: number, description: string, parts: string[]): string {
  return `<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${description}">${parts.join('')}</svg>`;
}

function label(x: number, y: number, anchor: 'start' | 'middle' | 'end', text: string, style: string): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}" dominant-baseline="central" ${style}>${text}</text>`;
}

/** One dot for each read: time runs to the right, and the file upwards. */
export function offsetsChart({ store, fileBytes, offsets }: AuditTrace): string {
  const [left, top, width, height] = [56, 7, 402, 121];
  const x = (searches: number): number => left + (width * searches) / offsets.length;
  const y = (offset: number): number => top + height * (1 - offset / fileBytes);
  // A stroke of no length with round ends is a dot, and one path of them is far smaller than as many circles.
  const dots = offsets.flatMap((reads, search) =>
    reads.map((offset, read) => `M${x(search + read / reads.length).toFixed(1)} ${y(offset).toFixed(1)}h0`),
  );
  const small = `font-size="11" fill="${colours.faint}"`;
  const below = top + height + 13;
  const half = Math.floor(offsets.length / 2);
  return svg(460, 150, 'Where in the file each search read', [
    `<rect x="${left}" y="${top}" width="${width}" height="${height}" fill="none" stroke="${colours.line}"/>`,
    `<path d="${dots.join('')}" stroke="${colours[store]}" stroke-width="2.4" stroke-linecap="round"/>`,
    ...[0, fileBytes / 2, fileBytes].map((offset) => label(left - 8, y(offset), 'end', formatBytes(offset), small)),
    label(left, below, 'start', 'time →', small),
    label(x(half), below, 'middle', `${half} searches`, small),
    label(left + width, below, 'end', `${offsets.length} searches`, small),
  ]);
}

/** A bar for each store's share of right guesses, and a dashed line where chance would put it. */
export function observerChart(observer: AuditResult['observer']): string {
  const { guesses, chance } = observer;
  const [left, width, height] = [96, 780, 22];
  const bold = `font-size="14" font-weight="600" fill="${colours.ink}"`;
  const bar = (store: AuditTrace['store'], title: string, top: number): string[] => [
    label(left - 8, top + height / 2, 'end', title, bold),
    `<rect x="${left}" y="${top}" width="${width}" height="${height}" fill="#f0f3f6"/>`,
    `<rect x="${left}" y="${top}" width="${width * observer[store]}" height="${height}" fill="${colours[store]}"/>`,
    label(left + width + 8, top + height / 2, 'start', formatShare(observer[store]), bold),
  ];
  const twoDeviations = 2 * Math.sqrt((chance * (1 - chance)) / guesses);
  const luck = `chance: ${formatShare(chance)}, give or take ${formatShare(twoDeviations)} in ${guesses} guesses`;
  const chanceAt = left + width * chance;
  return svg(940, 92, 'How often the observer named the query', [
    ...bar('plain', 'Plain store', 7),
    ...bar('onyx', 'Onyx', 40),
    `<path d="M${chanceAt} 2V68" stroke="${colours.ink}" stroke-dasharray="4 2"/>`,
    label(chanceAt, 80, 'middle', luck, `font-size="12" fill="${colours.faint}"`),
  ]);
}
