// The CLI and older editors run on Node 20, which lacks these. Each entry that needs them, in any thread, imports this file first.

Promise.withResolvers ??= <T>() => {
  const settlers = {} as Omit<PromiseWithResolvers<T>, "promise">;
  const promise = new Promise<T>((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};

Map.groupBy ??= <Key, Item>(items: Iterable<Item>, keyOf: (item: Item, index: number) => Key) => {
  const groups = new Map<Key, Item[]>();
  for (const [index, item] of [...items].entries()) {
    const key = keyOf(item, index);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return groups;
};

// pdf.js adds a method to this prototype as it loads. Extracting text calls none of the iterator helpers.
if (!("Iterator" in globalThis)) {
  Object.assign(globalThis, { Iterator: { prototype: Object.getPrototypeOf(Object.getPrototypeOf([].keys())) } });
}
