import { limits } from '../../database/api/limits.js';
import { quote } from '../../errors.js';
import { fileLimits } from '../limits.js';
import { cutOff, figure, invalid, located, mebibytes, tooLarge } from '../problems.js';
import { tooDeep } from '../table/values.js';
import { type Line, lineTooLong } from './decode.js';

/** Levels that a file may wrap around a record's metadata. */
const wrappingLevels = 4;
/** Each list or object costs far more memory than its two brackets. */
const mostContainers = 4_000_000;
const structural = /["[\]{}\n\r]/g;
const stringEnd = /["\\\n\r]/g;

/**
 * Cuts a stream of JSON into the texts of its records without parsing them: the values that follow one another at the
 * top, or the items of an array that stands there.
 */
export class JsonScanner {
  /** Whether an array has wrapped the records. */
  wrapped = false;
  readonly #name: string;
  #line = 1;
  #records = 0;
  #inArray = false;
  #inComment = false;
  /** An opening bracket has been seen, and what follows will tell a vector from an array of records. */
  #undecided = false;
  #record: Line = { at: 0, text: '' };
  #depth = 0;
  #containers = 0;
  #isList = false;
  #inString = false;
  #escaped = false;

  constructor(name: string) {
    this.#name = name;
  }

  push(chunk: string): Line[] {
    const records: Line[] = [];
    for (let at = 0; at < chunk.length; ) {
      if (this.#depth === 0) {
        at = this.#between(chunk, at);
        continue;
      }
      const end = this.#within(chunk, at);
      this.#record.text += chunk.slice(at, end);
      this.#checkSize();
      at = end;
      if (this.#depth > 0) continue;
      records.push(this.#record);
      this.#records++;
    }
    return records;
  }

  finish(): void {
    if (this.#depth > 0) throw cutOff(this.#place(this.#record.at), 'the record that begins here is never closed');
    if (this.#inArray || this.#undecided) throw cutOff(this.#place(this.#line), 'its array is never closed');
  }

  /** Takes one character outside any record, and returns where to go on. */
  #between(chunk: string, at: number): number {
    const character = chunk[at];
    if (character === '\n' || character === '\r') {
      this.#countLine(chunk, at);
      this.#inComment = false;
    } else if (this.#inComment || /[\s,]/.test(character)) return at + 1;
    else if (this.#undecided) {
      this.#undecided = false;
      if ('[{]/'.includes(character)) this.wrapped = this.#inArray = true;
      else this.#begin('[');
      return at;
    } else if (character === '[' && !this.#inArray) this.#undecided = true;
    else if (character === '[' || character === '{') this.#begin(character);
    else if (character === ']' && this.#inArray) this.#inArray = false;
    else if ('/#`'.includes(character)) this.#inComment = true;
    else {
      const found = quote(chunk.slice(at, at + 30).split(/[\r\n]/)[0]);
      throw invalid(
        this.#place(this.#line),
        `${found} stands where a JSON object or list should begin. Correct or remove it.`,
      );
    }
    return at + 1;
  }

  #begin(bracket: string): void {
    this.#record = { at: this.#line, text: bracket };
    this.#depth = this.#containers = 1;
    this.#isList = bracket === '[';
  }

  /** Runs to the end of the record or of the chunk. */
  #within(chunk: string, from: number): number {
    let at = from;
    while (this.#depth > 0 && at < chunk.length) {
      if (this.#escaped) {
        this.#escaped = false;
        at++;
        continue;
      }
      const pattern = this.#inString ? stringEnd : structural;
      pattern.lastIndex = at;
      if (!pattern.test(chunk)) return chunk.length;
      at = pattern.lastIndex;
      this.#take(chunk, at - 1);
    }
    return at;
  }

  #take(chunk: string, at: number): void {
    const character = chunk[at];
    if (character === '"') this.#inString = !this.#inString;
    else if (character === '\\') this.#escaped = true;
    else if (character === ']' || character === '}') this.#depth--;
    else if (character === '[' || character === '{') {
      this.#containers++;
      if (++this.#depth > limits.nesting + wrappingLevels) throw located(this.#place(this.#line), tooDeep());
    } else if (this.#inString)
      throw invalid(
        this.#place(this.#line),
        'a string is not closed before the line ends. Correct or remove the line.',
      );
    else this.#countLine(chunk, at);
  }

  #countLine(chunk: string, at: number): void {
    if (chunk[at] === '\n' || chunk[at + 1] !== '\n') this.#line++;
  }

  /** Only the first value can be a document that holds all the records. */
  #checkSize(): void {
    const { at, text } = this.#record;
    if (text.length <= fileLimits.lineBytes) return;
    if (this.#records > 0 || this.#inArray || this.#isList) throw lineTooLong(this.#name, at);
    if (text.length <= fileLimits.documentBytes && this.#containers <= mostContainers) return;
    const cause = `it is one JSON value of more than the limit of ${mebibytes(fileLimits.documentBytes)} or ${figure(mostContainers)} objects and lists.`;
    throw tooLarge(this.#name, `${cause} Save it as JSON Lines, or as an array of records.`);
  }

  #place(line: number): string {
    return `${this.#name}, line ${figure(line)}`;
  }
}
