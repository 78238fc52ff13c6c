// A list to which items are added, and from which they are removed, in constant time.

/** An item's place on a roster, by which it is taken off again. */
export interface Entry<Item> {
  readonly item: Item;
  before: Entry<Item> | undefined;
  after: Entry<Item> | undefined;
}

/** Items that come and go with every call. It is a linked list, because a Set would have to hash each one. */
export class Roster<Item> {
  size = 0;
  #last: Entry<Item> | undefined;

  add(item: Item): Entry<Item> {
    const entry = { item, before: this.#last, after: undefined };
    if (this.#last) this.#last.after = entry;
    this.size++;
    return (this.#last = entry);
  }

  /** Does nothing the second time. */
  remove(entry: Entry<Item>): void {
    const { before, after } = entry;
    if (!after && entry !== this.#last) return;
    if (before) before.after = after;
    if (after) after.before = before;
    else this.#last = before;
    // A dead entry in the old generation would otherwise keep its neighbours alive.
    entry.before = entry.after = undefined;
    this.size--;
  }

  /** A copy, oldest first. */
  items(): Item[] {
    const items: Item[] = [];
    for (let entry = this.#last; entry; entry = entry.before) items.push(entry.item);
    return items.reverse();
  }
}
