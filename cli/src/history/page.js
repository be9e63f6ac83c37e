// @ts-check
"use strict";

/**
 * A run is given by its index among its target's, and a result by a letter: see page.rs.
 * @typedef {{ number: number, started: number }} Run
 * @typedef {{ id: string, profile: string, runs: Run[] }} Target
 * @typedef {{ message: string, location: string | null }} Reason
 * @typedef {{ target: number, name: string, cells: string, micros: (number | null)[],
 *   latest: string, reasons?: Record<number, number>, failing?: true, since?: number,
 *   flaky?: true, flips?: number, lastFailed?: number, usual?: number, added?: number,
 *   removed?: number }} Test
 */

/** How many rows are added at a time. A table of every test of a large suite would stall. */
const BATCH = 200;
const PLOT = { width: 100, height: 20, margin: 2 };
/** A plot is never scaled to less, or the jitter of a trivial test would look like a cliff. */
const SHORTEST_SCALE_MICROS = 1000;
const FILTERED_OUT = "-";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const rows = byId("rows");
/** @type {{ outcomes: string[], targets: Target[], reasons: Reason[], tests: Test[] }} */
const { outcomes, targets, reasons, tests } = JSON.parse(byId("data").textContent ?? "");
const mostRuns = targets.reduce((most, target) => Math.max(most, target.runs.length), 1);
const severalProfiles = new Set(targets.map((target) => target.profile)).size > 1;
let shown = tests;

/**
 * Text goes in only as text nodes and properties, never as markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} letter */
function outcomeOf(letter) {
  if (letter === FILTERED_OUT) return "filtered out";
  return outcomes[letter.toLowerCase().charCodeAt(0) - "a".charCodeAt(0)];
}

/** @param {string} letter */
const isFailure = (letter) => letter !== letter.toLowerCase();

/** @param {string} letter */
function swatch(letter) {
  const failed = isFailure(letter) ? " failed" : "";
  return element("i", letter === FILTERED_OUT ? "filtered" : outcomeOf(letter) + failed);
}

/** @param {string} letter */
function outcomeLabel(letter) {
  return element("span", isFailure(letter) ? "red" : "", outcomeOf(letter));
}

/** @param {number | null | undefined} micros */
function duration(micros) {
  if (micros == null) return "";
  if (micros === 0) return "< 1 µs";
  if (micros < 1e3) return `${micros} µs`;
  return micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}

/**
 * Writes dates in the reader's language and time zone, with the year unless it is this one.
 * @param {Intl.DateTimeFormatOptions} options
 */
function dateFormat(options) {
  const thisYear = new Date().getFullYear();
  const short = new Intl.DateTimeFormat(undefined, options);
  const long = new Intl.DateTimeFormat(undefined, { ...options, year: "numeric" });
  return (/** @type {Run} */ run) => {
    const date = new Date(run.started * 1000);
    return (date.getFullYear() === thisYear ? short : long).format(date);
  };
}
const day = dateFormat({ day: "numeric", month: "short" });
const moment = dateFormat({ day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
const runLabels = targets.map(({ runs }) => runs.map((run) => `run ${run.number}, ${day(run)}`));

/** @param {Test} test */
function prefix(test) {
  const { id, profile } = targets[test.target];
  return severalProfiles ? `(${profile}) ${id} ` : `${id} `;
}

/** @param {Test} test */
function title(test) {
  return [element("span", "target", prefix(test)), element("span", "name", test.name)];
}

/**
 * Times from zero up to the test's own longest, the latest at the right.
 * @param {Test} test
 */
function plot({ micros }) {
  const longest = Math.max(SHORTEST_SCALE_MICROS, ...micros.map((time) => time ?? 0));
  const step = (PLOT.width - 2 * PLOT.margin) / Math.max(1, mostRuns - 1);
  const points = micros.flatMap((time, run) => {
    if (time === null) return [];
    const x = PLOT.width - PLOT.margin - (micros.length - 1 - run) * step;
    const y = PLOT.height - PLOT.margin - (time / longest) * (PLOT.height - 2 * PLOT.margin);
    return [`${x.toFixed(1)},${y.toFixed(1)}`];
  });
  const holder = element("span", "");
  if (points.length > 0) {
    // The markup is made of numbers alone. The first point is doubled so that a lone one shows.
    holder.innerHTML = `<svg aria-hidden="true" width="${PLOT.width}" height="${PLOT.height}">
      <polyline points="${points[0]} ${points.join(" ")}"/></svg>`;
    holder.title = `0 to ${duration(longest)}`;
  }
  return holder;
}

/** @param {Test} test */
function notes({ target, failing, since, flaky, flips, lastFailed, usual, added, removed }) {
  const runs = runLabels[target];
  const found = [];
  if (removed !== undefined) found.push(`removed ${removed > 0 ? "in" : "by"} ${runs[removed]}`);
  // The runs before the oldest that is kept may have failed too.
  const maybeEarlier = since === undefined || (since === 0 && targets[target].runs[0].number > 1);
  if (failing) found.push(`failing since ${runs[since ?? 0]}${maybeEarlier ? " or earlier" : ""}`);
  if (flaky) found.push("flaky");
  if (flips) found.push(flips === 1 ? "flipped once" : `flipped ${flips} times`);
  if (!failing && lastFailed !== undefined) found.push(`last failed in ${runs[lastFailed]}`);
  if (usual !== undefined) found.push(`slowing, usually ${duration(usual)}`);
  if (added !== undefined) found.push(`added in ${runs[added]}`);
  return found.join(" · ");
}

/**
 * Why the test failed in a run; nothing if it did not, or if that was not recorded.
 * @param {Test} test
 * @param {number} run
 */
function why(test, run) {
  const reason = reasons[test.reasons?.[run] ?? -1];
  if (!reason) return [];
  const message = element("span", "message", reason.message);
  return reason.location ? [message, element("span", "location", reason.location)] : [message];
}

/**
 * Opens the list of the test's runs.
 * @param {Test} test
 */
function showRuns(test) {
  const listed = targets[test.target].runs.map((run, index) => {
    const letter = test.cells[index];
    const number = element("th", "", `${run.number}`);
    number.setAttribute("scope", "row");
    const result = element(
      "tr",
      "",
      number,
      element("td", "", moment(run)),
      element("td", "", swatch(letter), outcomeLabel(letter)),
      element("td", "", duration(test.micros[index])),
    );
    const reason = element("td", "", ...why(test, index));
    reason.setAttribute("colspan", "4");
    return reason.hasChildNodes() ? [result, element("tr", "why", reason)] : [result];
  });
  byId("runs-title").replaceChildren(...title(test));
  byId("run-rows").replaceChildren(...listed.reverse().flat());
  /** @type {HTMLDialogElement} */ (byId("runs")).showModal();
  byId("runs").scrollTop = 0;
}

/**
 * One button for all the test's runs, since a single run is too small to touch.
 * @param {Test} test
 */
function strip(test) {
  const letters = [...test.cells];
  const button = element("button", "", ...letters.map(swatch));
  const failed = `failed ${letters.filter(isFailure).length} of ${letters.length}`;
  button.setAttribute("aria-label", `Runs of ${test.name}: ${failed}`);
  button.setAttribute("aria-haspopup", "dialog");
  button.onclick = () => showRuns(test);
  button.onmouseover = ({ target }) => {
    const run = [...button.children].findIndex((cell) => cell === target);
    if (run >= 0) button.title = `${runLabels[test.target][run]}: ${outcomeOf(letters[run])}`;
  };
  return button;
}

/** @param {Test} test */
function row(test) {
  const explained = test.lastFailed ?? Math.max(...Object.keys(test.reasons ?? {}).map(Number));
  const latestTime = test.micros.filter((time) => time !== null).pop();
  const name = element("th", "", ...title(test));
  name.setAttribute("role", "rowheader");
  const cells = [
    element("td", "outcome", outcomeLabel(test.latest)),
    element("td", "runs", strip(test)),
    element("td", "time", plot(test), duration(latestTime)),
    element("td", "notes", notes(test), ...why(test, explained)),
  ];
  cells.forEach((cell) => cell.setAttribute("role", "cell"));
  const made = element("tr", "", name, ...cells);
  made.setAttribute("role", "row");
  return made;
}

/** Returns the first of the rows that it adds. */
function addRows() {
  const added = shown.slice(rows.children.length, rows.children.length + BATCH).map(row);
  rows.append(...added);
  const left = shown.length - rows.children.length;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show more (${left} left)`;
  return added[0];
}

/** @type {ReturnType<typeof searchableOf>[] | undefined} */
let searchable;

/** @param {Test} test */
function searchableOf(test) {
  const given = [...new Set(Object.values(test.reasons ?? {}))].map((index) => reasons[index]);
  const remarks = [notes(test), ...given.map((it) => `${it.message} ${it.location ?? ""}`)];
  return {
    name: (prefix(test) + test.name).toLowerCase(),
    outcomes: [...new Set(test.cells + test.latest)].map((it) => outcomeOf(it).toLowerCase()),
    remarks: remarks.join(" ").toLowerCase(),
  };
}

/**
 * An outcome's name matches that outcome alone, so FAIL finds neither XFAIL nor "assertion failed".
 * Unless it is in capitals, it may be a part of a test's name too.
 * @param {string} word
 * @returns {(test: ReturnType<typeof searchableOf>) => boolean}
 */
function matcher(word) {
  const lower = word.toLowerCase();
  if (outcomes.includes(word)) return (test) => test.outcomes.includes(lower);
  if (outcomes.includes(word.toUpperCase())) {
    return (test) => test.outcomes.includes(lower) || test.name.includes(lower);
  }
  return (test) =>
    test.name.includes(lower) ||
    test.remarks.includes(lower) ||
    test.outcomes.some((outcome) => outcome.startsWith(lower));
}

function applySearch() {
  const matchers = search.value.split(/\s+/).filter(Boolean).map(matcher);
  shown = tests.filter((_, index) =>
    matchers.every((matches) => matches((searchable ??= tests.map(searchableOf))[index])),
  );
  const counts = [
    `${shown.filter((test) => test.failing).length} failing`,
    `${shown.filter((test) => test.flaky).length} flaky`,
    `${shown.filter((test) => test.usual !== undefined).length} slowing`,
  ];
  const total = `${shown.length} of ${tests.length} ${tests.length === 1 ? "test" : "tests"}`;
  byId("summary").textContent = `${total}: ${counts.join(", ")}`;
  byId("tests").style.display = shown.length > 0 ? "" : "none";
  byId("empty").hidden = shown.length > 0;
  byId("empty").textContent =
    tests.length > 0 ? `No test matches “${search.value.trim()}”.` : "No test matches the filters.";
  rows.replaceChildren();
  addRows();
}

/** The address holds the search, so Back, a reload and a shared link all show the same rows. */
function searchByAddress() {
  search.value = new URLSearchParams(location.hash.slice(1)).get("search") ?? "";
  applySearch();
}

const letters = new Set(tests.flatMap((test) => [...new Set(test.cells)]));
for (const letter of [...letters].sort()) {
  byId("legend").append(element("span", "", swatch(letter), outcomeOf(letter)));
}
byId("legend").append(element("span", "target", "Select a test’s runs for dates and reasons."));
rows.style.setProperty("--runs", `${mostRuns}`);
search.addEventListener("input", () => {
  applySearch();
  history.replaceState(null, "", `#${new URLSearchParams({ search: search.value })}`);
});
byId("more").addEventListener("click", () => addRows().querySelector("button")?.focus());
window.addEventListener("hashchange", searchByAddress);
searchByAddress();
