// The form, the pages and the two views. The address holds all that is chosen, and everything is drawn from it.

const PAGE_SIZE = 25;
const MOST_OPTIONS = 500;
const TYPING_PAUSE_MS = 200;

const byId = (id) => document.getElementById(id);

class Browser {
  constructor(table) {
    this.table = table;
    this.facets = facetsOf(table);
    this.address = new URLSearchParams();
    this.form = byId("filters");
    this.menus = new Map();

    this.search = element("input", { type: "search", name: "q", placeholder: "Prompts and outputs (press /)" });
    this.form.append(element("label", { class: "wide" }, "Search", this.search));
    for (const key of [...this.facets.keys(), "beside", "beside_verdict"]) this.addMenu(key);
    this.listen();
  }

  addMenu(key) {
    const menu = element("select", { name: key, "aria-label": title(key) });
    const isWide = ["model", "variant", "beside"].includes(key);
    this.form.append(element("label", isWide ? { class: "wide" } : {}, title(key), menu));
    this.menus.set(key, menu);
    menu.addEventListener("change", () => {
      const changes = { [key]: menu.selectedIndex ? menu.value : null, page: null, record: null };
      if (key === "beside" && !menu.selectedIndex) changes.beside_verdict = null;
      location.hash = linkTo(this.address, changes);
    });
  }

  listen() {
    let timer = null;
    const search = () => {
      history.replaceState(null, "", linkTo(this.address, { q: this.search.value || null, page: null, record: null }));
      this.show();
    };
    this.search.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, TYPING_PAUSE_MS);
    });
    addEventListener("hashchange", () => clearTimeout(timer));
    this.form.addEventListener("submit", (event) => event.preventDefault());

    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.search || !isBrowsing()) return;
      event.preventDefault();
      this.search.focus();
    });
  }

  show() {
    this.address = new URLSearchParams(location.hash.slice(OUTPUTS.length));
    const selection = new Selection(this.table, this.facets, this.address);
    const pages = Math.max(1, Math.ceil(selection.rows.length / PAGE_SIZE));
    const page = Math.min(pages, Math.max(1, parseInt(this.address.get("page")) || 1));

    if (this.search.value !== (this.address.get("q") ?? "")) this.search.value = this.address.get("q") ?? "";
    for (const facet of this.facets.values()) this.fillFilter(facet, selection.counts(facet));
    this.fillRivals();

    byId("count").textContent = selection.rows.length ? counted(selection.rows.length, "output") : "No output matches";
    byId("clear").hidden = [...this.address.keys()].every((key) => key === "page");
    for (const nav of document.querySelectorAll(".pages")) nav.replaceChildren(...this.pageLinks(page, pages));

    const rows = selection.rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    byId("cards").replaceChildren(...rows.map((row) => card(selection, row)));
    byId("cards").dataset.address = location.hash;
    scrollLongTexts(byId("cards"));
  }

  // A filter offers the values that some output has, each with their number.
  fillFilter(facet, counts) {
    const label = (value) => `${facet.label(value)} (${(counts.get(value) ?? 0).toLocaleString("en")})`;
    const values = facet.values.filter((value) => counts.has(value)).slice(0, MOST_OPTIONS);
    const hasRepeats = this.table.sets.some((set) => set.repeats);
    const open = facet.key === "intervention" && hasRepeats ? "None" : "Any";
    const isAboutOne = ["outcome", "intervened_step"].includes(facet.key);
    const isIdle = isAboutOne && hasRepeats && !this.address.has("intervention");
    const isOffered = facet.key === "verdict" || (facet.narrows && !isIdle);
    this.fillMenu(facet.key, open, values, label, isOffered);
  }

  fillRivals() {
    const rivals = this.facets.get(this.table.rivalKey);
    const verdicts = this.facets.get("verdict");
    this.fillMenu("beside", "Nothing", rivals.values, (value) => rivals.label(value), rivals.narrows);
    const hasRival = this.address.has("beside");
    this.fillMenu("beside_verdict", "Any", verdicts.values, (value) => verdicts.label(value), hasRival);
  }

  fillMenu(key, open, values, label, isOffered) {
    const chosen = this.address.getAll(key);
    const options = [...new Set([...values, ...chosen])].map((value) => new Option(label(value), value));
    let selected = options.find((option) => option.value === chosen[0]);
    if (chosen.length > 1) {
      selected = new Option(chosen.map(label).join(" or "), chosen[0]);
      selected.disabled = true;
      options.unshift(selected);
    }

    const menu = this.menus.get(key);
    menu.replaceChildren(new Option(open, ""), ...options);
    menu.selectedIndex = selected?.index ?? 0;
    menu.classList.toggle("chosen", chosen.length > 0);
    menu.parentElement.hidden = !isOffered && !(chosen.length && values.length !== 1);
  }

  pageLinks(page, pages) {
    if (pages === 1) return [];
    const link = (text, to) => {
      if (to < 1 || to > pages) return element("span", { class: "quiet" }, text);
      return element("a", { href: linkTo(this.address, { page: to }) }, text);
    };
    const place = element("span", {}, `Page ${page.toLocaleString("en")} of ${pages.toLocaleString("en")}`);
    return [link("Previous", page - 1), place, link("Next", page + 1)];
  }
}

function isBrowsing() {
  return location.hash.startsWith(OUTPUTS);
}

function showView() {
  const [shown, other] = isBrowsing() ? ["outputs", "results"] : ["results", "outputs"];
  byId(`${shown}-view`).hidden = false;
  byId(`${other}-view`).hidden = true;
  byId(`to-${shown}`).setAttribute("aria-current", "page");
  byId(`to-${other}`).removeAttribute("aria-current");
  if (isBrowsing()) byId("to-outputs").href = location.hash;
}

async function start() {
  for (const id of ["parts", "plot-hint"]) byId(id)?.removeAttribute("hidden");
  showView();

  const browser = new Browser(await unpack(byId("packed").textContent));
  let placeInResults = 0;
  addEventListener("hashchange", () => {
    const wasBrowsing = byId("results-view").hidden;
    const isFromForm = browser.form.contains(document.activeElement);
    if (!wasBrowsing) placeInResults = scrollY;
    showView();
    if (!isBrowsing()) return scrollTo(0, placeInResults);

    browser.show();
    if (isFromForm) return;
    scrollTo(0, 0);
    byId("count").focus({ preventScroll: true });
  });

  showView();
  if (isBrowsing()) browser.show();
}

start().catch((error) => {
  byId("count").textContent = `The outputs cannot be shown in this browser: ${error.message}`;
});
