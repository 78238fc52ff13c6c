// A promise that is resolved from outside.

/** A promise with the function that resolves it. Node 20 has no `Promise.withResolvers`. */
export function deferred<Value>(): { readonly promise: Promise<Value>; readonly resolve: (value: Value) => void } {
  let resolve!: (value: Value) => void;
  return { promise: new Promise<Value>((given) => (resolve = given)), resolve };
}
