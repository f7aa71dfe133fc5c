/**
 * Parses one JSON value as Python and people write it, and the lists and dictionaries that Python prints. Sound JSON
 * goes straight to `JSON.parse`. The rest is first rewritten as sound JSON, and then parsed with its digits kept.
 */
import { createScanner, type JSONScanner } from 'jsonc-parser';
import { parse as parseLossless } from 'lossless-json';

const longInteger = /(?:^|[:[,])\s*-?\d{16,}\s*(?:[,}\]]|$)/;
const moreNumbers = /(?:[-+.\deE, ]*\d)?/y;
/** JSON has no word for NaN, so it passes through the parser as a zero that nobody would spell so. */
const spelledNaN = '0e999999';
const pythonNumbers = new Map([
  ['NaN', spelledNaN],
  ['Infinity', '1e999'],
]);
const pythonToken = /"[^"\\]*(?:\\.[^"\\]*)*("|$)|'[^'\\]*(?:\\.[^'\\]*)*('|$)|\b(?:True|False|None|nan)\b/gs;
const pythonWords: Record<string, string> = { True: 'true', False: 'false', None: 'null', nan: 'NaN' };
const pythonEscapes: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/**
 * NaN, Infinity and a comma after the last item are allowed. An integer whose digits a number would change,
 * such as a 64-bit id, comes back as a string.
 */
export function parseJson(text: string): unknown {
  try {
    if (!longInteger.test(text)) return JSON.parse(text);
  } catch {
    // If the repairs do not help, the second attempt gives the reason.
  }
  return parseLossless(repaired(text), null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

function parseNumber(digits: string): number | string {
  if (digits.endsWith(spelledNaN)) return NaN;
  const number = Number(digits);
  return Math.abs(number) >= 1e15 && /^-?\d+$/.test(digits) && String(number) !== digits ? digits : number;
}

/**
 * Moves a scanner of `text` to its next token, and returns where that begins: at the text's length if there is none. A
 * run of numbers counts as one token, because scanning a vector's numbers one by one takes as long as parsing them.
 */
export function nextToken(scanner: JSONScanner, text: string): number {
  scanner.scan();
  const start = scanner.getTokenOffset();
  const first = text[start] === '-' ? text[start + 1] : text[start];
  if (first >= '0' && first <= '9') {
    moreNumbers.lastIndex = scanner.getPosition();
    moreNumbers.test(text);
    scanner.setPosition(moreNumbers.lastIndex);
  }
  return start;
}

function repaired(text: string): string {
  const scanner = createScanner(text);
  const tokens: string[] = [];
  for (let at = nextToken(scanner, text); at < text.length; at = nextToken(scanner, text)) {
    const token = text.slice(at, scanner.getPosition());
    if (/^[ \t\r\n]/.test(token)) continue;
    if ((token === ']' || token === '}') && tokens.at(-1) === ',') tokens.pop();
    const sign = tokens.at(-1) === '-' && pythonNumbers.has(token) ? tokens.pop() : '';
    tokens.push(sign + (pythonNumbers.get(token) ?? token));
  }
  // The spaces keep two numbers that lack a comma from becoming one.
  return tokens.join(' ');
}

/** The list or object that a cell spells, in JSON or as Python prints it; else undefined. */
export function parseLiteral(cell: string): object | undefined {
  const text = cell.trim();
  if (!/^(\[.*\]|\{.*\})$/s.test(text)) return undefined;
  try {
    return parseJson(asJson(text)) as object;
  } catch {
    return undefined;
  }
}

function asJson(text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return text.replace(pythonToken, fromPython);
  }
}

function fromPython(token: string, doubleQuote?: string, singleQuote?: string): string {
  if (Object.hasOwn(pythonWords, token)) return pythonWords[token];
  if (!doubleQuote && !singleQuote) throw new SyntaxError('A string has no end.');
  const unescaped = token.slice(1, -1).replace(/\\(x[\da-f]{2}|u[\da-f]{4}|U[\da-f]{8}|.)/gs, (_, code: string) => {
    return code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (pythonEscapes[code] ?? code);
  });
  return JSON.stringify(unescaped);
}
