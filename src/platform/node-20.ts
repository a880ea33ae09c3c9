// The CLI also runs on Node 20, which lacks these. Each entry that needs them, in any thread, imports this file first.

Promise.withResolvers ??= <T>() => {
  const settlers = {} as Omit<PromiseWithResolvers<T>, "promise">;
  const promise = new Promise<T>((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};

// pdf.js adds a method to this prototype as it loads. Extracting text calls none of the iterator helpers.
if (!("Iterator" in globalThis)) {
  Object.assign(globalThis, { Iterator: { prototype: Object.getPrototypeOf(Object.getPrototypeOf([].keys())) } });
}
