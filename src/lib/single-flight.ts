/** Deduplicates concurrent calls: callers with the same key share one in-flight operation. */
export class SingleFlight<T> {
  readonly inFlight = new Map<string, Promise<T>>();

  run(key: string, start: () => Promise<T>): Promise<T> {
    const operation = this.inFlight.get(key) ?? start().finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, operation);
    return operation;
  }
}
