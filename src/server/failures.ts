import { isSecret } from './refusal.js';

/**
 * Holds back the errors of a request that makes several calls. Whether a call fails may depend on what is stored, so the
 * calls after it must still be made: else the host would learn of it. It also keeps a request in the queue until all its
 * work has ended.
 */
export class Failures {
  readonly #errors: unknown[] = [];

  add(error: unknown): void {
    this.#errors.push(error);
  }

  /** The result of `work`, or `otherwise` if it fails. */
  async attempt<Result>(work: () => Promise<Result>, otherwise: Result): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      this.add(error);
      return otherwise;
    }
  }

  /** A secret failure is logged as a success. If it hid another error, that gap in the log would give it away. */
  throwFirst(): void {
    if (this.#errors.length > 0) throw this.#errors.find((error) => !isSecret(error)) ?? this.#errors[0];
  }
}
