
"use strict";

const findings = JSON.parse(document.getElementById("findings").textContent);
const ROWS_AT_ONCE = 100;
const ADVICE_AT_ONCE = 8;
const MOST_BARS = 8;
const KINDS = {
  default: "Default versions",
  kept: "Versions that stay",
  redundant: "Redundant versions",
  clone: "Automatic clones",
};

const byId = (id) => document.getElementById(id);
const numbers = new Intl.NumberFormat("en");
const count = (number, noun) => `${numbers.format(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const kindOf = (verdict) => ({ PRUNE: "redundant", NOPRUNE: "kept", CLONE: "clone" })[verdict] ?? "default";

// Strings become text nodes. Nothing here parses markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child != null));
  return node;
}

function titled(node, title) {
  node.title = title;
  return node;
}

function size(bytes) {
  if (bytes < 10_000) return `${numbers.format(bytes)} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(2)} MB`;
}

const badge = (verdict) => element("span", `badge ${kindOf(verdict)}`, verdict ?? "default");

function bytesByKind(versions) {
  const bytes = { default: 0, kept: 0, redundant: 0, clone: 0 };
  for (const version of versions) bytes[kindOf(version.verdict)] += version.bytes ?? 0;
  return bytes;
}

for (const each of findings.functions) {
  each.kinds = bytesByKind(each.versions);
  each.bytes = sum(Object.values(each.kinds));
  each.made = each.versions.filter((version) => version.verdict !== "NOT CLONED").length;
  each.redundant = each.versions.filter((version) => version.verdict === "PRUNE").length;
  each.place = each.line ? `${each.file}:${each.line}` : each.file;
}

// Totals and remarks

function showTotals({ totals, files, firstFile, notes, failures, unmatchedEntries }) {
  byId("scope").append(files === 1 ? firstFile : count(files, "file"));
  const card = (kind, figure, label) =>
    element("div", `panel ${kind}`, element("b", "", figure), element("span", "soft", label));
  if (totals.groups || !totals.candidates) {
    byId("totals").append(
      card("", numbers.format(totals.groups), "functions with versions"),
      card("redundant", numbers.format(totals.redundant_versions), `of ${count(totals.versions, "version")} redundant`),
      card("redundant", size(totals.redundant_bytes), "in redundant versions"),
      card("", numbers.format(totals.lints), totals.lints === 1 ? "lint" : "lints"),
    );
  }
  if (totals.candidates) {
    byId("totals").append(
      card("clone", numbers.format(totals.cloned_functions), `of ${count(totals.candidates, "function")} cloned`),
      card("clone", size(totals.clone_bytes), `added by ${count(totals.clones, "clone")}`),
    );
  }
  for (const { file, message } of failures) {
    const title = element("summary", "", `${file} could not be analysed`);
    byId("remarks").append(element("details", "panel redundant", title, element("pre", "", message)));
  }
  if (unmatchedEntries?.length) {
    const title = element("summary", "", `Table entries that matched nothing: ${unmatchedEntries.length}`);
    byId("remarks").append(element("details", "panel default", title, element("pre", "", unmatchedEntries.join("\n"))));
  }
  for (const note of notes) byId("remarks").append(element("div", "panel default", note));
}

function showAudit({ binaries, aboveBaseline }) {
  const list = (kind, title, lines) =>
    byId("remarks").append(element("details", `panel ${kind}`, element("summary", "", title), element("pre", "", lines.join("\n"))));
  if (binaries.length) {
    list("kept", `Files with versions, by bytes to save: ${binaries.length}`, binaries.map((each) =>
      `${size(each.redundant_bytes).padStart(10)}  ${each.file}: ${each.redundant_versions} of ` +
      `${count(each.versions, "version")} and ${count(each.removable_resolvers, "resolver")} could go`));
  }
  if (aboveBaseline.length) {
    list("redundant", `Functions above the baseline, outside any dispatch: ${aboveBaseline.length}`, aboveBaseline.map((each) =>
      `${each.file}: ${each.name ?? `0x${each.address.toString(16)}`}: ${each.extensions.join(", ")}`));
  }
}

// The chart

function bar(kinds, widest) {
  const parts = Object.entries(kinds).filter(([, bytes]) => bytes).map(([kind, bytes]) => {
    const part = titled(element("div", kind), `${KINDS[kind]}: ${count(bytes, "byte")}`);
    part.style.width = `${(100 * bytes) / widest}%`;
    return part;
  });
  return element("div", "bar", ...parts);
}

function showBars(id, entries, most) {
  const largest = entries.filter((entry) => entry.bytes).sort((a, b) => b.bytes - a.bytes).slice(0, most);
  for (const { name, kinds, bytes } of largest) {
    const label = titled(element("span", "mono clipped", name), name);
    byId(id).append(label, bar(kinds, largest[0].bytes), element("span", "number soft", size(bytes)));
  }
}

function showChart(functions) {
  const versions = functions.flatMap((each) => each.versions);
  const kinds = bytesByKind(versions);
  const total = sum(Object.values(kinds));
  byId("chart").hidden = !total;
  byId("overall").append(bar(kinds, total));
  for (const [kind, bytes] of Object.entries(kinds).filter(([, bytes]) => bytes)) {
    const share = element("span", "soft", ` ${size(bytes)}, ${Math.round((100 * bytes) / total)}%`);
    byId("legend").append(element("span", kind, KINDS[kind], share));
  }
  const byTarget = new Map();
  for (const version of versions) {
    if (!byTarget.has(version.target)) byTarget.set(version.target, []);
    byTarget.get(version.target).push(version);
  }
  const targets = [...byTarget].map(([name, members]) => {
    const kinds = bytesByKind(members);
    return { name, kinds, bytes: sum(Object.values(kinds)) };
  });
  showBars("by-target", targets, 2 * MOST_BARS);
  showBars("by-function", functions, Math.min(Math.max(targets.length, MOST_BARS), 2 * MOST_BARS));
}

// Shows the first of `items` in `list`, and more of them at each press of `button`.
function showInSteps(list, button, items, first, render) {
  let shown = 0;
  const step = (number) => {
    list.append(...items.slice(shown, shown + number).map(render));
    shown += number;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${numbers.format(items.length - shown)} left)`;
  };
  list.replaceChildren();
  button.onclick = () => step(5 * ROWS_AT_ONCE);
  step(first);
}

function showAdvice(advice) {
  byId("advice").hidden = !advice.length;
  showInSteps(byId("advice-list"), byId("more-advice"), advice, ADVICE_AT_ONCE, ({ code, message, place, text }) => {
    const words = message.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
    const label = element("span", `badge ${code === "smallest-list" ? "kept" : "redundant"}`, code);
    const title = element("summary", "", label, element("span", "", ...words), element("span", "soft", place));
    return element("details", "", title, element("pre", "", text));
  });
}

// One function's details

function versionTable(versions) {
  const rows = versions.map(({ target, verdict, bytes, reason, speedup, runs, extensions }) =>
    element("tr", "",
      element("td", "mono", target, runs ? element("b", "", " (runs)") : null),
      element("td", "", badge(verdict)),
      element("td", "number", bytes == null ? "" : size(bytes)),
      element("td", "", reason, extensions ? element("span", "soft", ` [${extensions}]`) : null, speedup ? element("span", "soft", ` (${speedup.toFixed(2)}× estimated)`) : null)));
  return element("div", "panel flush", element("table", "versions", ...rows));
}

function sourceTable({ source, versions }) {
  const marked = new Set(versions.map((version) => version.line));
  const rows = findings.lines[source.text].trimEnd().split(/\r?\n/).map((text, index) => {
    const line = source.firstLine + index;
    return element("tr", marked.has(line) ? "marked" : "", element("td", "", `${line}`), element("td", "", text));
  });
  return element("div", "panel flush scroll", element("table", "source mono", ...rows));
}

function diffTable({ target, against, diff }) {
  const heads = element("tr", "", element("th", "", against), element("th", "", target));
  const table = element("table", "diff mono", heads);
  const cell = (line, change) => element("td", line === undefined ? "" : change, findings.lines[line]);
  for (const [equal, left, right] of diff) {
    for (let index = 0; index < Math.max(left.length, right.length); index++) {
      const cells = equal
        ? [cell(left[index], ""), cell(left[index], "")]
        : [cell(left[index], "removed"), cell(right[index], "added")];
      table.append(element("tr", "", ...cells));
    }
  }
  return table;
}

function diffViewer(versions) {
  const view = element("div", "panel flush scroll");
  const tabs = versions.map((version) => {
    const tab = element("button", "mono", version.target);
    tab.onclick = () => {
      for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
      view.replaceChildren(diffTable(version));
    };
    return tab;
  });
  tabs[Math.max(0, versions.findIndex((version) => version.verdict === "NOPRUNE"))].onclick();
  return element("div", "", element("div", "tabs", ...tabs), view);
}

function details(each) {
  const facts = [each.place];
  if (each.unit !== each.file) facts.push(`compiled in ${each.unit}`);
  if (each.symbol && each.symbol !== each.name) facts.push(`symbol ${each.symbol}`);
  const cell = element("td", "",
    element("p", "mono", each.name),
    element("p", "soft", facts.join(" · ")),
    ...each.warnings.map((warning) => element("p", "", element("span", "badge redundant", "warning"), " ", warning)),
    versionTable(each.versions));
  cell.colSpan = COLUMNS.length;
  if (each.source) cell.append(element("h3", "", "Source"), sourceTable(each));
  const compared = each.versions.filter((version) => version.diff);
  if (compared.length) cell.append(element("h3", "", "Instructions, side by side"), diffViewer(compared));
  return element("tr", "details", cell);
}

// The table

const COLUMNS = [
  { title: "Function", width: "30%", key: (each) => each.name },
  { title: "Source", width: "20%", key: (each) => each.place },
  { title: "Verdict", width: "12%", key: (each) => each.verdict },
  { title: "Versions", key: (each) => each.made, format: numbers.format },
  { title: "Redundant", key: (each) => each.redundant, format: numbers.format },
  { title: "Size", key: (each) => each.bytes, format: size },
  { title: "Saved", key: (each) => each.kinds.redundant, format: size },
];
const collator = new Intl.Collator("en", { numeric: true });
let order = { column: COLUMNS.at(findings.totals.redundant_bytes ? -1 : -2), descending: true };

function row(each) {
  const opener = titled(element("button", "mono clipped", each.name), each.name);
  const figures = COLUMNS.filter((column) => column.format).map(({ key, format }) =>
    key(each) ? element("td", "number", format(key(each))) : element("td", "number soft", "–"));
  const node = element("tr", "function",
    element("td", "", opener),
    titled(element("td", "soft clipped", each.place), each.place),
    element("td", "", badge(each.verdict)),
    ...figures);
  opener.setAttribute("aria-expanded", false);
  node.onclick = () => {
    const wasOpen = opener.getAttribute("aria-expanded") === "true";
    opener.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) node.nextSibling.remove();
    else node.after(details(each));
  };
  return node;
}

function matches(each, words, verdict) {
  if (verdict === "redundant" ? !each.redundant : verdict && verdict !== each.verdict) return false;
  const searched = () => [each.name, each.symbol, each.place, each.versions.map((one) => [one.target, one.reason])];
  return words.every((word) => (each.searched ??= searched().join("\n").toLowerCase()).includes(word));
}

function showTable() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = findings.functions.filter((each) => matches(each, words, byId("verdict").value));
  const { key, format } = order.column;
  const compare = format ? (a, b) => a - b : collator.compare;
  found.sort((a, b) => compare(key(a), key(b)) * (order.descending ? -1 : 1));
  for (const column of COLUMNS) {
    const direction = order.descending ? "descending" : "ascending";
    column.head.setAttribute("aria-sort", column === order.column ? direction : "none");
  }
  byId("matches").textContent = `${numbers.format(found.length)} of ${count(findings.functions.length, "function")}`;
  showInSteps(byId("functions").tBodies[0], byId("more"), found, ROWS_AT_ONCE, row);
}

function setUpTable() {
  for (const column of COLUMNS) {
    const button = element("button", "", column.title);
    button.onclick = () => {
      order = { column, descending: column === order.column ? !order.descending : Boolean(column.format) };
      showTable();
    };
    column.head = element("th", column.format ? "number" : "", button);
    column.head.style.width = column.width ?? "";
    byId("functions").tHead.rows[0].append(column.head);
  }
  for (const verdict of new Set(findings.functions.map((each) => each.verdict))) {
    byId("verdict").append(element("option", "", verdict));
  }
  byId("filter").oninput = byId("verdict").onchange = showTable;
}

showTotals(findings);
showAudit(findings);
showChart(findings.functions);
showAdvice(findings.advice);
setUpTable();
showTable();
