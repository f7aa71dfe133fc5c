/** More than this would bury the ones that matter. */
const mostNotes = 50;

/** What the user should be told about one file, a sentence each. Readers go on adding to it while they read. */
export class Notes {
  readonly sentences: string[] = [];
  readonly #topics = new Set<string>();

  add(sentence: string): void {
    this.once(sentence, () => sentence);
  }

  /** For what may happen in every row: only the first case of each topic is told. */
  once(topic: string, sentence: () => string): void {
    if (this.#topics.has(topic) || this.#topics.size > mostNotes) return;
    this.#topics.add(topic);
    this.sentences.push(this.#topics.size > mostNotes ? 'Further notes on this file are left out.' : sentence());
  }
}
