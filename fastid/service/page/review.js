// What the clerk can do. The token and the name last as long as the tab; no record is stored in the browser.

import {card, comparison, element, history, link, percent, records, titleOf} from "./show.js";

const $ = id => document.getElementById(id);
const MOST_PAIRS = 100;
const LEAST_SHOWN = 0.01, NEAREST = 3;  // The other candidates are strangers, whose records the clerk need not see.
const KEYS = {y: "same", n: "different", u: "undo", ArrowLeft: "previous", ArrowRight: "next"};
const state = {writable: false, busy: false, pairs: [], at: 0, decided: [], one: "person", many: "people"};

async function ask(path, body) {
  const headers = {"Content-Type": "application/json"};
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, {method: body ? "POST" : "GET", headers, body: JSON.stringify(body)})
    .catch(() => { throw new Error("The service does not answer. Try again when it runs."); });
  const answer = await response.json(), {status} = response;
  if (response.ok) return answer;
  if (status === 401 || status === 403) {
    $("sign-in").hidden = false;
    $("token").focus();
  }
  throw Object.assign(new Error(status === 401 ? "Enter a valid token." : answer.error), {status});
}

function say(text, className = "") {
  Object.assign($("message"), {textContent: text, className});
}

// One action at a time, so that a second key cannot decide a pair that is not yet on the screen.
async function act(action) {
  if (state.busy) return;
  document.body.ariaBusy = state.busy = true;
  say("");
  try {
    await action();
  } catch (error) {
    say(error.message, "error");
  } finally {
    document.body.ariaBusy = state.busy = false;
  }
}

function turnTo(view) {
  for (const name of ["lookup", "pairs", "person"]) $(name).hidden = name !== view;
  for (const name of ["lookup", "pairs"]) $(`to-${name}`).ariaCurrent = name === view;
}

function write(path, body) {
  const by = $("by").value.trim();
  if (by) return ask(path, {...body, by});
  $("by").focus();
  throw new Error("Enter your name first. It goes into the history with each decision.");
}

async function start() {
  state.writable = (await ask("/health")).writable;
  $("read-only").hidden = state.writable;
  $("signature").hidden = !state.writable;
  const {fields: typed, one, many} = await ask("/review/fields");
  Object.assign(state, {one, many});
  for (const word of document.querySelectorAll("[data-word]")) word.textContent = state[word.dataset.word];
  const fields = typed.map(({name, kind}) =>
    element("label", {}, titleOf(name), element("input", {name, placeholder: kind === "date" ? "YYYY-MM-DD" : ""})));
  $("fields").replaceChildren(...fields);
  if (!$("pairs").hidden) return loadPairs();
  fields[0].control.focus();
}

async function search() {
  $("found").replaceChildren();
  const filled = [...$("fields").querySelectorAll("input")].filter(input => input.value.trim());
  if (!filled.length) throw new Error("Fill in at least one field.");
  const record = Object.fromEntries(filled.map(input => [input.name, input.value]));
  const match = await ask("/identify", {record, explain: true}).catch(error => {
    if (!error.message.includes("date_order")) throw error;
    throw new Error("That date can be read in two ways. Write it as YYYY-MM-DD.");
  });
  const verdict = {
    match: "Found.",
    ambiguous: `More than one ${state.one} fits.`,
    unknown: match.candidates.length ? "Nobody fits well enough. These are the nearest." :
      `Nobody is near, or too many ${state.many} fit so little. Add what else you know.`,
  }[match.status];
  const shown = match.candidates.filter((each, at) => each.probability >= LEAST_SHOWN || at < (match.id ? 1 : NEAREST));
  const cards = shown.map(({id, probability, explanation}) => card(
    `${id === match.id ? "Match" : "Candidate"}, ${percent(probability)} likely`,
    comparison("You asked", recordLink(id), explanation)));
  $("found").replaceChildren(element("h1", {}, verdict), ...cards);
  if (match.unused.length) say(`Could not be read, and was not used: ${match.unused.map(titleOf).join(", ")}.`, "error");
}

const recordLink = id => link(id, () => act(() => openPerson(id)));

async function openPerson(key) {
  const stored = await ask(`/records/${encodeURIComponent(key)}`).catch(error => {
    if (error.status !== 404) throw error;
  });
  const person = await ask(`/review/people/${encodeURIComponent(stored?.person_id ?? key)}`);
  const id = stored?.id ?? person.record_ids[0];
  const events = await ask(`/records/${encodeURIComponent(id)}/history`);
  const undoHere = event => act(async () => {
    await undo(event);
    await openPerson(id);
  });
  $("person").replaceChildren(
    card(`${titleOf(state.one)} ${person.id}`, records(person, state.writable), state.writable ? mending(person, id) : []),
    card("History", history(events, state.writable ? undoHere : null)));
  turnTo("person");
}

// Splitting the records that are ticked from the rest, and linking another record to these.
function mending(person, id) {
  const other = element("input", {id: "other", autocomplete: "off"});
  const change = (path, body) => act(async () => {
    const {event, warnings} = await write(path, body());
    await openPerson(id);
    say([`Done (event ${event}).`, ...warnings].join(" "));
  });
  const split = () => change("/split", () => {
    const ids = [...$("person").querySelectorAll(":checked")].map(box => box.value);
    if (!ids.length || ids.length === person.record_ids.length) throw new Error("Tick some of the records, but not all.");
    return {ids};
  });
  const join = () => change("/link", () => {
    if (!other.value.trim()) throw new Error("Enter the id of the record to link.");
    return {a: id, b: other.value.trim()};
  });
  return element("div", {className: "row"},
    element("button", {id: "split", onclick: split, disabled: person.record_ids.length < 2}, "Split off the ticked records"),
    element("label", {}, "Link the record ", other),
    element("button", {id: "link", onclick: join}, "Link"));
}

async function loadPairs(wanted) {
  try {
    state.pairs = await ask("/review/pairs");
  } finally {
    const at = state.pairs.findIndex(pair => pair.id === wanted?.id && pair.other_id === wanted?.other_id);
    showPair(at < 0 ? state.at : at);
  }
}

function showPair(at) {
  const count = state.pairs.length;
  if (at !== state.at) $("note").value = "";
  const pair = state.pairs[state.at = Math.max(0, Math.min(at, count - 1))];
  const place = `Pair ${state.at + 1} of ${count}${count < MOST_PAIRS ? "" : " or more"}`;
  $("pair").replaceChildren(...pair ? [
    element("h1", {}, `${place}: ${percent(pair.probability)} likely to be one ${state.one}`),
    element("p", {className: "faint"}, pair.joined ? "They have one id now." : "They have two ids now.",
      pair.rivals.length ? " Another may fit too: see the last columns." : ""),
    comparison(recordLink(pair.id), recordLink(pair.other_id), pair.explanation, pair.rivals.map(rival => ({
      title: [recordLink(rival.id), `, ${percent(rival.probability)} likely to be ${rival.of}`],
      values: rival.values,
    }))),
  ] : [element("h1", {}, "No pair waits for review")]);
  for (const name of ["same", "different", "note"]) $(name).disabled = !pair || !state.writable;
  $("previous").disabled = !state.at;
  $("next").disabled = state.at >= count - 1;
  $("undo").disabled = !state.decided.length;
}

async function decide(path, verdict) {
  const pair = state.pairs[state.at];
  const {event, warnings} = await write(path, {a: pair.id, b: pair.other_id, note: $("note").value || null});
  state.decided.push({event, pair});
  state.pairs.splice(state.at, 1);
  $("note").value = "";
  say([`${pair.id} and ${pair.other_id} are ${verdict} (event ${event}).`, ...warnings].join(" "));
  await loadPairs();
}

async function undo(event) {
  const {warnings} = await write("/undo", {event});
  state.decided = state.decided.filter(decision => decision.event !== event);
  say([`Event ${event} is undone.`, ...warnings].join(" "));
}

async function undoLast() {
  const {event, pair} = state.decided.at(-1);
  try {
    await undo(event);
  } catch (error) {
    if (error.status === 422) state.decided.pop();  // It never can be, and would stand before the earlier ones.
    showPair(state.at);
    throw error;
  }
  await loadPairs(pair);
}

const ACTIONS = {
  "to-lookup": () => turnTo("lookup"),
  "to-pairs": () => {
    turnTo("pairs");
    return loadPairs();
  },
  "sign-in": () => {
    sessionStorage.token = $("token").value.trim();
    $("token").value = "";
    $("sign-in").hidden = true;
    return start();
  },
  ask: search,
  open: () => openPerson($("key").value.trim()),
  same: () => decide("/link", `one ${state.one}`),
  different: () => decide("/unlink", `two ${state.many}`),
  previous: () => showPair(state.at - 1),
  next: () => showPair(state.at + 1),
  undo: undoLast,
};
for (const [id, action] of Object.entries(ACTIONS)) {
  $(id).addEventListener($(id).tagName === "FORM" ? "submit" : "click", event => {
    event.preventDefault();
    act(action);
  });
}

document.addEventListener("keydown", event => {
  if ($("pairs").hidden || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.target.tagName === "INPUT") {
    if (!event.target.form && (key === "Enter" || key === "Escape")) event.target.blur();
  } else if (key === "c" || key in KEYS) {
    event.preventDefault();
    if (key === "c") $("note").focus();
    else $(KEYS[key]).click();
  }
});

$("by").value = sessionStorage.by ?? "";
$("by").addEventListener("input", () => { sessionStorage.by = $("by").value; });
function begin() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.token = token;
    window.history.replaceState(null, "", location.pathname);
    $("sign-in").hidden = true;
  }
  act(start);
}

addEventListener("hashchange", begin);
turnTo("lookup");
begin();
