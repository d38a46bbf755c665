// Choosing outputs by the filters in the address, as in `#outputs?seed=0&verdict=wrong&q=A+B`.

const OUTPUTS = "#outputs?";
const SET_KEYS = ["model", "variant", "seed", "stage", "split"];
const INTERVENTION_KEYS = ["intervention", "outcome", "intervened_step"];
const NOT_FILTERS = ["q", "page", "beside", "beside_verdict"];
const VERDICT_ORDER = ["wrong", "unreadable", "cut_off", "failed", "right"];

// One key to filter by. A row may have no value for it, one, or several.
class Facet {
  constructor(key, column, valuesAt, labels = null) {
    this.key = key;
    this.column = column;
    this.labels = labels;
    this.valuesByPlace = new Map();
    for (const place of new Set(column)) this.valuesByPlace.set(place, valuesAt(place));

    this.values = [...new Set([...this.valuesByPlace.values()].flat())];
    if (!labels) this.values.sort(new Intl.Collator("en", { numeric: true }).compare);
  }

  static ofSets(table, key) {
    const labels = new Map(table.sets.map((set) => [set.keys[key], set.labels[key]]));
    const valuesAt = (place) => asTexts(table.sets[table.values[place]].keys[key]);
    return new Facet(key, table.columns.get("set"), valuesAt, labels);
  }

  static ofColumn(table, key, name = key) {
    const column = table.columns.get(name) ?? new Uint8Array(table.count);
    return new Facet(key, column, (place) => asTexts(table.values[place]));
  }

  // Whether choosing a value could narrow the outputs down.
  get narrows() {
    return this.values.length > 1 || (this.values.length === 1 && this.valuesByPlace.has(0));
  }

  label(value) {
    return this.labels?.get(value) || inWords(this.key, value);
  }

  // A test of whether a row has one of these values.
  tester(wanted) {
    const places = new Set();
    for (const [place, values] of this.valuesByPlace) {
      if (values.some((value) => wanted.includes(value))) places.add(place);
    }
    return (row) => places.has(this.column[row]);
  }

  // How many of these rows have each value.
  counts(rows) {
    const byPlace = new Map();
    for (const row of rows) byPlace.set(this.column[row], (byPlace.get(this.column[row]) ?? 0) + 1);

    const counts = new Map();
    for (const [place, count] of byPlace) {
      for (const value of this.valuesByPlace.get(place)) counts.set(value, (counts.get(value) ?? 0) + count);
    }
    return counts;
  }
}

function asTexts(value) {
  return [value ?? []].flat().map(String);
}

// The facets by their keys, in the order of the form.
function facetsOf(table) {
  const tags = [...table.columns.keys()].filter(isTag);
  const facets = [
    ...SET_KEYS.map((key) => Facet.ofSets(table, key)),
    Facet.ofColumn(table, "verdict"),
    Facet.ofColumn(table, "error", "errors"),
    ...["first_wrong_step", "read_by", ...tags, ...INTERVENTION_KEYS].map((key) => Facet.ofColumn(table, key)),
  ];
  return new Map(facets.map((facet) => [facet.key, facet]));
}

// The outputs that an address chooses.
class Selection {
  constructor(table, facets, address) {
    this.table = table;
    this.facets = facets;
    this.address = address;
    this.pattern = searchPattern(address.get("q"));
    this.rival = address.get("beside");
    this.tests = this.testsByKey();
    this.rows = this.failuresFirst(this.matching(this.tests));
  }

  // How many outputs each value of a facet would give, with the other filters as they are.
  counts(facet) {
    const others = new Map(this.tests);
    others.delete(facet.key);
    if (INTERVENTION_KEYS.includes(facet.key)) others.delete("repeats");
    return facet.counts(others.size === this.tests.size ? this.rows : this.matching(others));
  }

  testsByKey() {
    const { table, address } = this;
    const tests = new Map();
    for (const key of new Set(address.keys())) {
      if (NOT_FILTERS.includes(key)) continue;
      const facet = this.facets.get(key) ?? Facet.ofColumn(table, key);
      tests.set(key, facet.tester(address.getAll(key)));
    }

    if (!INTERVENTION_KEYS.some((key) => address.has(key))) tests.set("repeats", (row) => !table.setOf(row).repeats);
    if (this.pattern) tests.set("q", table.searcher(this.pattern));
    if (this.rival !== null) tests.set("beside", (row) => table.setOf(row).keys[table.rivalKey] !== this.rival);
    if (this.rival !== null && address.has("beside_verdict")) tests.set("beside_verdict", this.rivalTester());
    return tests;
  }

  rivalTester() {
    const wanted = this.address.getAll("beside_verdict");
    const known = new Map();
    return (row) => {
      if (!known.has(row)) {
        const partner = this.table.partner(row, this.rival);
        known.set(row, partner !== null && wanted.includes(this.table.get(partner, "verdict")));
      }
      return known.get(row);
    };
  }

  matching(tests) {
    const all = [...tests.values()];
    const rows = [];
    for (let row = 0; row < this.table.count; row++) {
      if (all.every((test) => test(row))) rows.push(row);
    }
    return rows;
  }

  // Wrong answers come first, and outputs without any error last.
  failuresFirst(rows) {
    const groups = [...VERDICT_ORDER, "flawless"].map(() => []);
    for (const row of rows) {
      const verdict = this.table.get(row, "verdict");
      const isFlawless = verdict === "right" && this.table.get(row, "errors") === null;
      groups[VERDICT_ORDER.indexOf(verdict) + isFlawless].push(row);
    }
    return groups.flat();
  }
}

// The words of a search as they stand, in any case and with any white space between them.
function searchPattern(text) {
  const words = (text ?? "").split(/\s+/).filter(Boolean);
  const literal = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words.length ? new RegExp(literal.join("\\s+"), "gi") : null;
}

// The address with some keys changed. A null removes its key.
function linkTo(address, changes) {
  const changed = new URLSearchParams(address);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) changed.delete(key);
    else changed.set(key, value);
  }
  return OUTPUTS + changed;
}
