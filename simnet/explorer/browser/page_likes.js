// What an offline map can tell if it was asked to hold the users' likes.
const MOST_LIKES_LISTED = 2000;
const TELLING_ITEMS = 8;

const likedBy = (likes, dot) => likes.items.subarray(likes.starts[dot], likes.starts[dot + 1]);

export function historyOf(likes, dot) {
  const all = likedBy(likes, dot);
  const items = [...all.subarray(0, MOST_LIKES_LISTED)];
  return { count: all.length, items, titles: items.map((item) => likes.titles[item]) };
}

export function fansPart(likes, item) {
  const fans = [...likes.known.keys()].filter((dot) => likedBy(likes, dot).includes(item));
  return { item, title: likes.titles[item], count: likes.fans[item], fans };
}

/** As `describe_communities`: the items whose share of fans is furthest above that outside. */
export function tellingItems(likes, dots) {
  const size = dots.filter((dot) => likes.known[dot]).length;
  const inside = new Map();
  for (const dot of dots) {
    for (const item of likedBy(likes, dot)) inside.set(item, (inside.get(item) ?? 0) + 1);
  }
  const rows = [...inside].map(([item, fans]) => ({
    item,
    title: likes.titles[item],
    share_inside: fans / size,
    share_outside: (likes.fans[item] - fans) / Math.max(likes.users - size, 1),
  }));
  const lead = (row) => row.share_inside - row.share_outside;
  rows.sort((first, second) => lead(second) - lead(first) || first.item - second.item);
  return rows.slice(0, TELLING_ITEMS);
}
