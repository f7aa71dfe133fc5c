/** Keeps one value for each name, for as long as anyone else holds it. */
export class WeakCache<Value extends object> {
  private readonly values = new Map<string, WeakRef<Value>>();
  private readonly collected = new FinalizationRegistry<string>((name) => {
    if (!this.values.get(name)?.deref()) this.values.delete(name);
  });

  peek(name: string): Value | undefined {
    return this.values.get(name)?.deref();
  }

  get(name: string, make: () => Value): Value {
    const known = this.peek(name);
    if (known) return known;
    const value = make();
    this.values.set(name, new WeakRef(value));
    this.collected.register(value, name);
    return value;
  }

  forget(name: string): void {
    this.values.delete(name);
  }
}
