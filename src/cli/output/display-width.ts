/** Text measured in a terminal's columns. Import it late: `string-width` takes tens of milliseconds to load. */
import stringWidth from 'string-width';

const graphemes = new Intl.Segmenter();

/** Node 20 takes quadratic time to find the graphemes of one string, so long text is measured in pieces. */
function piecesOf(text: string): string[] {
  return text.match(/.{1,500}/gsu) ?? [];
}

export function widthOf(text: string): number {
  return piecesOf(text).reduce((width, piece) => width + stringWidth(piece), 0);
}

export function pad(text: string, width: number, align?: 'right'): string {
  const padding = ' '.repeat(Math.max(0, width - widthOf(text)));
  return align === 'right' ? padding + text : text + padding;
}

/** Cuts text that is wider than `width`, and shows that it did. */
export function cutToWidth(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = '';
  let used = 0;
  for (const piece of piecesOf(text)) {
    for (const { segment } of graphemes.segment(piece)) {
      used += stringWidth(segment);
      if (used >= width) return `${kept}…`;
      kept += segment;
    }
  }
  return kept;
}
