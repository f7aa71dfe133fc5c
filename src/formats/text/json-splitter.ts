/**
 * Cuts a stream of JSON into the texts of its records: the values that follow one another at the top, or the items of an
 * array that stands there. jsonc-parser's scanner finds where each ends, and the caller parses it.
 *
 * A streaming parser could do both jobs, but those on npm refuse the NaN that Python writes, and are several times
 * slower on vectors than `JSON.parse`.
 */
import { createScanner } from 'jsonc-parser';
import { limits } from '../../database/api/limits.js';
import { quote } from '../../errors.js';
import { fileLimits } from '../limits.js';
import { cutOff, figure, invalid, located, mebibytes, tooLarge } from '../problems.js';
import { tooDeep } from '../table/values.js';
import { countLines, type Line, lineTooLong } from './lines.js';
import { nextToken } from './literals.js';

/** Levels that a file may wrap around a record's metadata. */
const wrappingLevels = 4;
/** Each list or object costs far more memory than its two brackets. */
const mostContainers = 4_000_000;
/** What may stand between records: white space, commas, comment lines and code fences. */
const gap = /^(?:[\s,]+|[/#`][^\r\n]*(?=[\r\n]))/;
/** A comment that ends before a record on its own line. Taking the whole line for a comment would lose that record. */
const commentBeforeRecord = /^\/\*[^\r\n]*?\*\/(?=[ \t,]*[{[\]])/;

export class JsonSplitter {
  /** Whether an array has wrapped the records. */
  wrapped = false;
  readonly #name: string;
  /** The text that is not yet cut off, and the line on which it begins. */
  #rest = '';
  #line = 1;
  #records = 0;
  #inArray = false;
  /** An unfinished record is scanned again from its start, so we wait until its text has doubled. */
  #retryLength = 0;

  constructor(name: string) {
    this.#name = name;
  }

  push(chunk: string): Line[] {
    this.#rest += chunk;
    return this.#rest.length < this.#retryLength ? [] : this.#split();
  }

  /** The last records. */
  finish(): Line[] {
    const records = this.#split();
    if (/^[{[]/.test(this.#rest)) throw cutOff(this.#place(0), 'the record that begins here is never closed');
    if (this.#inArray) throw cutOff(this.#name, 'its array is never closed');
    return records;
  }

  #split(): Line[] {
    const records: Line[] = [];
    while (this.#skipToRecord()) {
      const length = this.#recordLength();
      if (length === undefined) break;
      this.#checkSize(length);
      records.push({ at: this.#line, text: this.#take(length) });
      this.#records++;
    }
    this.#checkSize(this.#rest.length);
    this.#retryLength = Math.min(2 * this.#rest.length, this.#mostLength() + 1);
    return records;
  }

  /** Passes over gaps and the wrapping array's brackets. False means that more text is needed. */
  #skipToRecord(): boolean {
    for (;;) {
      const [first] = this.#rest;
      if (first === '{' || (first === '[' && this.#inArray)) return true;
      if (first === '[') {
        // What follows the bracket tells an array of records from a bare vector.
        const next = /[^\s,]/.exec(this.#rest.slice(1))?.[0];
        if (next === undefined || !'[{]/'.includes(next)) return next !== undefined;
        this.wrapped = this.#inArray = true;
        this.#take(1);
      } else if (first === ']' && this.#inArray) {
        this.#inArray = false;
        this.#take(1);
      } else if (!this.#take((commentBeforeRecord.exec(this.#rest) ?? gap.exec(this.#rest))?.[0].length ?? 0)) {
        if (first === undefined || '/#`'.includes(first)) return false;
        const found = quote(this.#rest.slice(0, 30).split(/[\r\n]/)[0]);
        throw invalid(
          this.#place(0),
          `${found} stands where a JSON object or list should begin. Correct or remove it.`,
        );
      }
    }
  }

  /** The length of the record at the start of the text, if all of it has come. */
  #recordLength(): number | undefined {
    const text = this.#rest;
    const scanner = createScanner(text, true);
    let depth = 0;
    let containers = 0;
    for (let at = nextToken(scanner, text); at < text.length; at = nextToken(scanner, text)) {
      const end = scanner.getPosition();
      if (text[at] === '[' || text[at] === '{') {
        if (++depth > limits.nesting + wrappingLevels) throw located(this.#place(at), tooDeep());
        if (++containers > mostContainers && end > fileLimits.lineBytes) throw this.#tooLarge();
      } else if (text[at] === ']' || text[at] === '}') {
        if (--depth === 0) return end;
      } else if (text[at] === '"' && scanner.getTokenError() && /[\r\n]/.test(text[end] ?? '')) {
        throw invalid(this.#place(at), 'a string is not closed before the line ends. Correct or remove the line.');
      }
    }
    return undefined;
  }

  #take(length: number): string {
    const taken = this.#rest.slice(0, length);
    this.#rest = this.#rest.slice(length);
    this.#line += countLines(taken);
    return taken;
  }

  /** Only an object at the very start can be a document that holds all the records. */
  #mostLength(): number {
    const mayBeDocument = this.#records === 0 && !this.#inArray && this.#rest[0] === '{';
    return mayBeDocument ? fileLimits.documentBytes : fileLimits.lineBytes;
  }

  #checkSize(length: number): void {
    if (length > this.#mostLength()) throw this.#tooLarge();
  }

  #tooLarge(): Error {
    if (this.#mostLength() === fileLimits.lineBytes) return lineTooLong(this.#name, this.#line);
    const cause = `it is one JSON value of more than the limit of ${mebibytes(fileLimits.documentBytes)} or ${figure(mostContainers)} objects and lists.`;
    return tooLarge(this.#name, `${cause} Save it as JSON Lines, or as an array of records.`);
  }

  #place(offset: number): string {
    return `${this.#name}, line ${figure(this.#line + countLines(this.#rest.slice(0, offset)))}`;
  }
}
