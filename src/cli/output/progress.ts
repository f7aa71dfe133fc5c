import { createRequire } from 'node:module';
import type { SingleBar } from 'cli-progress';
import type { Progress } from '../../index.js';
import { formatCount, formatDuration } from './units.js';

/** Work that ends sooner than this shows no progress at all. */
const quietMilliseconds = 400;
const plainLineMilliseconds = 5000;

const labels: Record<Progress['phase'], string> = {
  reading: 'Reading',
  training: 'Training',
  linking: 'Linking',
  writing: 'Writing',
  loading: 'Loading',
  verifying: 'Verifying',
  copying: 'Copying',
  measuring: 'Measuring',
};

interface Stage {
  label: string;
  done: number;
  startedAt: number;
  doneAtStart: number;
}

let firstReportAt: number | undefined;
let printedAt = Number.NEGATIVE_INFINITY;
let stage: Stage | undefined;
let bar: SingleBar | undefined;

/** Shows the library's progress on standard error. Pass it as `onProgress`. */
export function showProgress({ phase, done, total }: Progress): void {
  showStep(labels[phase], done, total);
}

/** Shows a step of long work: as a bar with the time left on a terminal, and as a line now and then elsewhere. */
export function showStep(label: string, done: number, total: number | undefined): void {
  const now = performance.now();
  firstReportAt ??= now;
  if (stage?.label !== label || done < stage.done) {
    stage = { label, done, startedAt: now, doneAtStart: done };
  }
  stage.done = done;
  if (now - firstReportAt < quietMilliseconds || total === 0) return;
  const onTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
  if (onTerminal && done === total) {
    clearProgress();
    return;
  }
  if (now - printedAt < (onTerminal ? 100 : plainLineMilliseconds)) return;
  printedAt = now;
  const status = describe(stage, total, now);
  if (onTerminal) drawBar(total ? done / total : 0, { label: label.padEnd(9), status });
  else process.stderr.write(`${label}: ${status}\n`);
}

/** Takes the bar off the screen, so that something else can be printed. The next step brings it back. */
export function clearProgress(): void {
  bar?.stop();
  bar = undefined;
}

function describe({ done, doneAtStart, startedAt }: Stage, total: number | undefined, now: number): string {
  if (!total) return `${formatCount(done)} so far`;
  const percent = `${Math.floor((100 * done) / total)}%`;
  if (done <= doneAtStart || done >= total || now - startedAt < quietMilliseconds) return percent;
  const left = ((now - startedAt) * (total - done)) / (done - doneAtStart);
  return `${percent}, ${formatDuration(Math.max(left, 1000))} left`;
}

function drawBar(fraction: number, text: { label: string; status: string }): void {
  if (bar === undefined) {
    // Loaded here, and synchronously, since most commands end before they need a bar.
    const library = createRequire(import.meta.url)('cli-progress') as typeof import('cli-progress');
    const options = { format: '{label} {bar} {status}', barsize: 30, clearOnComplete: true, linewrap: true };
    bar = new library.SingleBar({ ...options, gracefulExit: false }, library.Presets.shades_classic);
    bar.start(1, fraction, text);
  }
  bar.update(fraction, text);
  bar.render();
}
