// Turns answers into elements. Text enters the page only through append(), so it is never read as markup.

const MOST_MARKED = 200;  // Longer values are marked whole: comparing them takes the product of their lengths.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat());
  return made;
}

export const card = (title, ...children) => element("div", {className: "card"}, element("h2", {}, title), ...children);
export const link = (text, onclick) => element("button", {className: "link", onclick}, element("bdi", {}, text));
export const titleOf = name => name.replaceAll("_", " ").replace(/^./, first => first.toUpperCase());

export function percent(share) {
  return share > 0.999 ? "over 99.9%" : share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
}

function table(titles, rows) {
  const head = element("tr", {}, titles.map(title => element("th", {scope: "col"}, title)));
  const body = rows.map(([first, ...rest]) =>
    element("tr", {}, element("th", {scope: "row"}, first), rest.map(cell => element("td", {}, cell))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

// A cell of several values is stored as a list in JSON, with a space before its last bracket.
function plain(cell) {
  try {
    return cell?.endsWith(" ]") ? JSON.parse(cell).join("; ") : cell ?? "";
  } catch {
    return cell;
  }
}

// Both values, with the letters marked that are outside their longest common subsequence.
function differences(...cells) {
  const sides = cells.map(cell => Array.from(new Intl.Segmenter().segment(plain(cell)), each => each.segment));
  const [a, b] = sides.map(letters => letters.map(letter => letter.toLowerCase()));
  const nothing = !a.length || !b.length || a.join() === b.join();
  const shared = sides.map(letters => letters.map(() => nothing));
  if (a.length === b.length && !/\p{L}/u.test([...a, ...b].join(""))) {  // Dates and numbers go by position.
    shared.fill(a.map((digit, at) => digit === b[at]));
  } else if (!nothing && Math.max(a.length, b.length) <= MOST_MARKED) {
    const longest = Array.from({length: a.length + 1}, () => new Array(b.length + 1).fill(0));
    for (let i = a.length - 1; i >= 0; i--) {
      for (let j = b.length - 1; j >= 0; j--) {
        longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    const alike = 3 * longest[0][0] >= 2 * Math.min(a.length, b.length);  // Else letters agree by chance.
    for (let i = 0, j = 0; alike && i < a.length && j < b.length;) {
      if (a[i] === b[j]) shared[0][i++] = shared[1][j++] = true;
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
  }
  return sides.map((letters, side) => {
    const value = element("bdi", {});
    letters.forEach((letter, at) => {
      if (!shared[side][at] && shared[side][at - 1] !== false) value.append(element("mark", {}));
      (shared[side][at] ? value : value.lastChild).append(letter);
    });
    return value;
  });
}

const asWritten = cell => element("bdi", {}, plain(cell));

// Each of `rivals` has a title, and its values by field.
export function comparison(left, right, reasons, rivals = []) {
  const rows = reasons.filter(reason => reason.query || reason.registry).map(reason => {
    const className = reason.verdict === "neutral" ? "faint" : reason.weight > 0 ? "for" : "against";
    const cells = [reason.query, reason.registry];
    const values = /^the same(,| in |$)/.test(reason.finding) ? cells.map(asWritten) : differences(...cells);
    const others = rivals.map(rival => asWritten(rival.values[reason.field]));
    return [titleOf(reason.field), ...values, reason.finding, element("span", {className}, reason.verdict), ...others];
  });
  return table(["", left, right, "Finding", "Speaks", ...rivals.map(rival => rival.title)], rows);
}

// A value is marked where it differs from the one that most records have.
export function records(person, tickable) {
  const rows = person.rows.filter(row => row.values.some(value => value.text)).map(({title, values}) => {
    const usual = values.find(value => value.same)?.text;
    return [titleOf(title), ...values.map(({text, same}) => same ? asWritten(text) : differences(text, usual)[0])];
  });
  const tick = value => tickable && person.record_ids.length > 1 ? [element("input", {type: "checkbox", value}), " "] : [];
  return table(["", ...person.record_ids.map(id => element("label", {}, tick(id), element("bdi", {}, id)))], rows);
}

function told(event) {
  const {record_id: record, person_id: person, former_person_id: former} = event;
  const other = event.other_id ?? "a record since erased";
  return {
    new: `${record} started ${person}`,
    added: `${record} was added as ${person}`,
    joined: `${record} joined ${person}, ${percent(event.probability)} likely`,
    review: `${record} started ${person}, but may be ${other}`,
    merged: `${former} was merged into ${person}, ${percent(event.probability)} likely`,
    parted: `${record} left ${former} for ${person}`,
    removed: `${record} was removed`,
    replaced: `${record} was removed, as another's record took its id`,
    split: `${record} was split from ${other}`,
    link: `${record} and ${other} were marked the same`,
    unlink: `${record} and ${other} were marked different`,
    undo: `Event ${event.undoes} was undone`,
  }[event.action];
}

// `undo` is null if nothing may be changed.
export function history(events, undo) {
  if (!events.length) return element("p", {className: "faint"}, "Nothing has happened since it was stored.");
  const remedy = event => {
    if (event.undone_by) return `Undone by ${event.undone_by}`;
    const possible = undo && ["link", "unlink", "split", "joined", "merged"].includes(event.action);
    return possible ? link("Undo", () => undo(event.event)) : "";
  };
  const rows = events.map(event => [
    String(event.event),
    new Date(event.time).toLocaleString(),
    ...[told(event), event.by, event.note].map(text => element("bdi", {}, text ?? "")),
    remedy(event),
  ]);
  return table(["Event", "When", "What", "By", "Note", ""], rows);
}
