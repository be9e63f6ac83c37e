// @ts-check
"use strict";

/**
 * @typedef {{ number: number, started: number }} Run
 * @typedef {{ id: string, profile: string, runs: Run[] }} Target
 * @typedef {{ target: number, name: string, cells: string, micros: (number | null)[],
 *   concern?: string, flips?: number, usual?: number | null }} Test
 */

const ROW = 26;
/** Rows drawn beyond each edge of the view, so that scrolling shows no gap. */
const SPARE = 10;
const PLOT = { width: 150, height: 20, margin: 2 };
/** A plot is never scaled to less, or the jitter of a trivial test would look like a cliff. */
const SHORTEST_SCALE_MICROS = 1000;
const FILTERED_OUT = "-";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const [view, rows] = [byId("view"), byId("rows")];
const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {{ outcomes: string[], targets: Target[], tests: Test[] }} */
const { outcomes, targets, tests } = JSON.parse(byId("data").textContent ?? "");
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
function swatch(letter) {
  const failed = letter === letter.toLowerCase() ? "" : " failed";
  return element("i", letter === FILTERED_OUT ? "filtered" : outcomeOf(letter) + failed);
}

/** @param {number | null | undefined} micros */
function duration(micros) {
  if (micros == null) return "";
  if (micros === 0) return "< 1 µs";
  if (micros < 1e3) return `${micros} µs`;
  return micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(2)} s`;
}

/**
 * The index of the last run that did not filter the test out, or -1.
 * @param {Test} test
 */
function latestRun(test) {
  let run = test.cells.length - 1;
  while (test.cells[run] === FILTERED_OUT) run--;
  return run;
}

/** @param {Test} test */
function latestOutcome(test) {
  return outcomeOf(test.cells[latestRun(test)] ?? FILTERED_OUT);
}

/** @param {Test} test */
function prefix(test) {
  const { id, profile } = targets[test.target];
  return severalProfiles ? `(${profile}) ${id} ` : `${id} `;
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
    holder.innerHTML = `<svg width="${PLOT.width}" height="${PLOT.height}">
      <polyline points="${points[0]} ${points.join(" ")}"/></svg>`;
    holder.title = `0 to ${duration(longest)}`;
  }
  return holder;
}

/** @param {Test} test */
function notes({ concern, flips, usual }) {
  const details = [];
  if (flips) details.push(flips === 1 ? "flipped once" : `flipped ${flips} times`);
  if (usual != null) details.push(`usually ${duration(usual)}`);
  return element("span", "", element("b", "", concern ?? ""), ` ${details.join(", ")}`);
}

/** @param {Test} test */
function row(test) {
  const name = element("span", "", element("span", "target", prefix(test)));
  name.append(element("span", "name", test.name));
  name.title = prefix(test) + test.name;
  const cells = [...test.cells].map((letter, index) => {
    const cell = swatch(letter);
    cell.onmouseenter = () => {
      const { number, started } = targets[test.target].runs[index];
      const when = new Date(started * 1000).toLocaleString();
      cell.title = `Run ${number}, ${when}: ${outcomeOf(letter)} ${duration(test.micros[index])}`;
    };
    return cell;
  });
  const time = element("span", "time", duration(test.micros[latestRun(test)]));
  const outcome = element("span", "", latestOutcome(test));
  const strip = element("span", "cells", ...cells);
  return element("div", "row", name, strip, plot(test), time, outcome, notes(test));
}

function draw() {
  const first = Math.max(0, Math.floor(view.scrollTop / ROW) - SPARE);
  const count = Math.ceil(view.clientHeight / ROW) + 2 * SPARE;
  rows.style.height = `${shown.length * ROW}px`;
  rows.style.paddingTop = `${first * ROW}px`;
  rows.replaceChildren(...shown.slice(first, first + count).map(row));
}

function applySearch() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  shown = tests.filter((test) => {
    const text = `${prefix(test)}${test.name} ${latestOutcome(test)} ${test.concern ?? ""}`;
    return words.every((word) => text.toLowerCase().includes(word));
  });
  const counts = ["flaky", "slowing", "failing"].map(
    (concern) => `${shown.filter((test) => test.concern === concern).length} ${concern}`,
  );
  byId("summary").textContent = `${shown.length} of ${tests.length} tests: ${counts.join(", ")}`;
  view.scrollTop = 0;
  draw();
}

const letters = new Set(tests.flatMap((test) => [...new Set(test.cells)]));
for (const letter of [...letters].sort()) {
  byId("legend").append(element("span", "", swatch(letter), outcomeOf(letter)));
}
view.style.setProperty("--row", `${ROW}px`);
view.style.setProperty("--runs", `${mostRuns}`);
search.addEventListener("input", applySearch);
view.addEventListener("scroll", draw);
window.addEventListener("resize", draw);
applySearch();
