// Collects the errors and notes of a translation.
import { byLocation, formatProblem, type Location, type Problem } from '../../config/problems.js';

/** Something that cannot be translated. It is reported, and translation goes on with the next part. */
export class Unsupported extends Error {
  constructor(
    readonly location: Location,
    message: string,
  ) {
    super(message);
  }
}

/** What is found while translating. A sequence is translated once for each use, and reported on once. */
export class Report {
  readonly #errors = new Map<string, Problem>();
  readonly #notes = new Map<string, Problem>();

  get errors(): Problem[] {
    return [...this.#errors.values()];
  }

  get notes(): Problem[] {
    return [...this.#notes.values()].sort(byLocation);
  }

  error(location: Location | undefined, message: string): void {
    this.#errors.set(formatProblem({ location, message }), { location, message });
  }

  note(location: Location | undefined, message: string): void {
    this.#notes.set(formatProblem({ location, message }), { location, message });
  }

  /** Undefined if `translate` meets something unsupported. */
  attempt<Result>(translate: () => Result): Result | undefined {
    try {
      return translate();
    } catch (error) {
      return this.#take(error);
    }
  }

  attemptLater<Result>(read: () => Promise<Result>): Promise<Result | undefined> {
    return read().catch((error: unknown) => this.#take(error));
  }

  #take(error: unknown): undefined {
    if (!(error instanceof Unsupported)) throw error;
    this.error(error.location, error.message);
    return undefined;
  }
}
