// A list that shows its first entries, says that there are more, and fetches those on request.
import { button, byId, element, fill, panel } from "./common.js";

const PAGE = 20;
const MOST_AT_ONCE = 500;

// `load(subject, offset, limit)` gives `items`, `hasMore` and perhaps `total`. Returns a function
// that shows the list for a subject, such as a user. The same subject keeps the list's length.
export function pagedList({ part, load, entry, empty }) {
  let subject = "";
  let wanted = PAGE;

  async function loadWanted() {
    if (!subject) return null;
    const [own, length, items] = [subject, wanted, []];
    for (;;) {
      const page = await load(own, items.length, Math.min(length - items.length, MOST_AT_ONCE));
      items.push(...page.items);
      if (!page.hasMore || items.length >= length) return { ...page, items };
    }
  }

  function show(found) {
    byId(part).hidden = !found;
    if (!found) return fill(part, []);
    const { items, total, hasMore } = found;
    const list = element("ul.items", ...(items.length ? items.map(entry) : [element("li.muted", empty)]));
    const count = total === undefined ? `The best ${items.length}` : `${items.length} of ${total.toLocaleString("en")}`;
    const more = button("button.quiet", "Show more", "show more", () => {
      wanted *= 2;
      refresh();
    });
    fill(part, hasMore ? [list, element("p.actions", element("small", count), more)] : [list]);
  }

  const refresh = panel({ part, load: loadWanted, show, report: `${part}-error` });
  return (next) => {
    if (next !== subject) [subject, wanted] = [next, PAGE];
    return refresh();
  };
}
