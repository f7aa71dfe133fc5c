import type { AuditCheck, AuditResult, AuditTiming, AuditTrace } from '../../index.js';
import { printable } from '../output/output.js';
import { formatCount, formatRounded } from '../output/units.js';
import { colours, observerChart, offsetsChart } from './charts.js';
import { timingCaption, timingCells, timingTitles, verdictOf } from './wording.js';

const style = `
* { box-sizing: border-box; margin: 0 }
body { font: 15px/1.5 system-ui, sans-serif; color: ${colours.ink}; background: #fff; max-width: 1000px; margin: auto; padding: 22px 30px 48px }
header { display: flex; flex-wrap: wrap; gap: 8px 24px; justify-content: space-between; align-items: center }
h1 { font-size: 24px; letter-spacing: -0.01em; overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 18px 0 4px }
h3 { font-size: 16px; padding-bottom: 2px; border-bottom: 2px solid }
h3 small, p, th, td.measure { color: ${colours.faint}; font-weight: 400 }
figcaption { font-size: 14px; margin: 6px 0 0 12%; color: ${colours.ink} }
svg { display: block; width: 100%; height: auto }
p { margin-bottom: 8px }
.verdict { padding: 5px 14px; border-radius: 16px; font-weight: 600 }
.verdict.passed { background: #e2f4e8 } .passed { color: #17693a }
.verdict.failed { background: #fde6e4 } .failed { color: #b3261e }
.stores { display: grid; grid-template-columns: repeat(auto-fit, minmax(290px, 1fr)); gap: 20px; margin-top: 14px }
.plain h3 { color: ${colours.plain} } .onyx h3 { color: ${colours.onyx} }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: 6px 12px 6px 0; border-bottom: 1px solid ${colours.line} }
.number { text-align: right }
`;

const storeTitles = {
  plain: 'Plain store <small>encrypted, no ORAM</small>',
  onyx: 'Onyx <small>the same searches</small>',
};
const workloadTitles = {
  repeated: 'One query, again and again',
  varied: 'Other queries; every eighth matches nothing',
};

function escaped(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function storeSection(store: AuditTrace['store'], traces: AuditTrace[]): string {
  const figures = traces
    .filter((trace) => trace.store === store)
    .map(
      (trace) => `<figure><figcaption>${workloadTitles[trace.workload]}</figcaption>${offsetsChart(trace)}</figure>`,
    );
  return `<section class="${store}"><h3>${storeTitles[store]}</h3>${figures.join('')}</section>`;
}

function checkRow({ passed, claim, measure, statistic, limit }: AuditCheck): string {
  const result = passed ? 'passed' : 'failed';
  return `<tr><td class="${result}"><b>${result}</b></td><td>${escaped(claim)}</td>
<td class="measure">${escaped(measure)}</td>
<td class="number">${formatRounded(statistic)}</td><td class="number">${formatRounded(limit)}</td></tr>`;
}

function timingSection(timing: AuditTiming): string {
  const row = (tag: string, cells: string[]): string =>
    `<tr>${cells.map((cell, column) => `<${tag}${column > 0 ? ' class="number"' : ''}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  return `<h2>What the clock shows</h2>
<p>${timingCaption(timing)}</p>
<table>
${[row('th', timingTitles), ...timing.pairs.map((pair) => row('td', timingCells(pair)))].join('\n')}
</table>`;
}

/** One page that loads nothing and runs no script. Of the user's data it holds the collection's name alone. */
export function renderPage(collection: string, result: AuditResult): string {
  const { observer, traces } = result;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Onyx audit of ${escaped(collection)}</title>
<style>${style}</style>
</head>
<body>
<header>
<h1>Where searches of “${escaped(collection)}” read the disk</h1>
<div class="verdict ${result.passed ? 'passed' : 'failed'}">${verdictOf(result)}</div>
</header>
<div class="stores">${storeSection('plain', traces)}${storeSection('onyx', traces)}</div>
<h2>How often an observer of the disk names the query, one of ${observer.queries}</h2>
${observerChart(observer)}
<h2>Checks of Onyx's trace</h2>
<table>
<tr><th>result</th><th>claim</th><th>measure</th><th class="number">found</th><th class="number">limit</th></tr>
${result.checks.map(checkRow).join('\n')}
</table>
${result.timing ? timingSection(result.timing) : ''}
<h2>How this was measured</h2>
<p>A scratch database under new keys took ${formatCount(result.vectors)} vectors: a sample of the collection, filled up
with made-up ones if it has fewer. It answered ${formatCount(result.searches)} searches, and every request to the disk
was recorded. The same searches then ran over a plain block store, in memory. Each dot above is one of a search's first
reads in the file that holds the graph. A search that matches nothing has a filter that no record meets.</p>
<p>The observer is the same for both stores. It is shown the reads of each query a few times, and then names, for each of
${observer.guesses} searches, the query whose reads were most alike. The limits are set so that with no leak fewer than
one audit in a million fails.</p>
<p>A pass is evidence and no proof. The audit looks at the number, order and place of the requests that searches make. It
does not look at ${result.timing ? '' : 'timing, '}memory or the network.</p>
</body>
</html>
`;
}
