// The outputs, as `packing.py` wrote them: one list of values, and columns that point into it.

const TEXT_COLUMNS = ["prompt", "output", "true_output", "intervened", "failure", "id"];

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);

  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new OutputTable(await new Response(stream).json());
}

class OutputTable {
  constructor({ sets, count, values, columns }) {
    this.sets = sets;
    this.count = count;
    this.values = values;
    this.columns = new Map(columns);
    this.rivalKey = "model" in sets[0].keys ? "model" : "variant";
    this.rowsByProblem = null;
  }

  // One field of a row, or null.
  get(row, name) {
    return this.values[this.columns.get(name)?.[row] ?? 0];
  }

  setOf(row) {
    return this.sets[this.get(row, "set")];
  }

  // All fields of a row. Its tags are pairs of a key and a value.
  output(row) {
    const output = { set: this.setOf(row), tags: [] };
    for (const name of this.columns.keys()) {
      const value = this.get(row, name);
      if (value === null || name === "set") continue;
      if (isTag(name)) output.tags.push([name, value]);
      else output[name] = value;
    }
    return output;
  }

  // A test of whether any text of a row has a pattern. Each distinct text is searched once.
  searcher(pattern) {
    const isFound = new Map();
    const has = (place) => {
      if (!isFound.has(place)) isFound.set(place, place !== 0 && this.values[place].search(pattern) >= 0);
      return isFound.get(place);
    };
    const columns = TEXT_COLUMNS.map((name) => this.columns.get(name)).filter(Boolean);
    return (row) => columns.some((column) => has(column[row]));
  }

  // The row of another variant or model for the same problem, or null. Of several, it is the most alike.
  partner(row, rival) {
    this.rowsByProblem ??= this.groupedBy("pairing");
    let best = null;
    let bestLikeness = -1;
    for (const other of this.rowsByProblem.get(this.get(row, "pairing"))) {
      if (this.setOf(other).keys[this.rivalKey] !== rival) continue;
      if (this.setOf(other).repeats !== this.setOf(row).repeats) continue;

      const likeness = this.likeness(row, other);
      if (likeness > bestLikeness) [best, bestLikeness] = [other, likeness];
    }
    return best;
  }

  // Each test outweighs all that follow it. Between equals, the later stage wins.
  likeness(row, other) {
    const keys = this.setOf(row).keys;
    const otherKeys = this.setOf(other).keys;
    const tests = [
      this.get(row, "intervention") === this.get(other, "intervention"),
      keys.split === otherKeys.split,
      keys.seed === otherKeys.seed,
      keys.stage === otherKeys.stage,
      this.get(row, "prompt") === this.get(other, "prompt"),
      this.get(row, "record") === this.get(other, "record"),
    ];
    const stage = Number(otherKeys.stage ?? 1);
    return tests.reduce((sum, passes) => 2 * sum + passes, 0) + (1 - 1 / stage);
  }

  groupedBy(name) {
    const groups = new Map();
    for (let row = 0; row < this.count; row++) {
      const value = this.get(row, name);
      if (!groups.has(value)) groups.set(value, []);
      groups.get(value).push(row);
    }
    return groups;
  }
}

function isTag(name) {
  return ["depth", "length", "chain"].includes(name) || name.startsWith("tag.");
}
