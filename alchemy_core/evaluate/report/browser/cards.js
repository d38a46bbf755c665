// One output as the page shows it: its problem, its steps beside the true ones, and the answer that was read.

function card(selection, row) {
  const { table, rival } = selection;
  const view = new OutputView(selection, table.output(row));
  if (rival === null) return element("article", {}, ...view.parts());

  const partner = table.partner(row, rival);
  const name = selection.facets.get(table.rivalKey).label(rival);
  let other = [element("p", { class: "quiet" }, `${name}: this page has no output for the same problem.`)];
  if (partner !== null) other = new OutputView(selection, table.output(partner)).parts();
  return element("article", { class: "pair" }, element("div", {}, ...view.parts()), element("div", {}, ...other));
}

class OutputView {
  constructor(selection, output) {
    this.selection = selection;
    this.output = output;
  }

  parts() {
    const output = this.output;
    const opening = [this.heading(), ...this.problem()];
    if (output.failure) return [...opening, element("p", {}, "The request failed: ", code(output.failure))];

    const judged = [this.steps(), this.answer(), this.findings()];
    if (!output.intervention) return [...opening, ...judged];
    if (!output.intervened) return [...opening, ...judged, this.outcome()];

    const fold = element("details", {}, element("summary", {}, "The first output beside the true one"), ...judged);
    return [...opening, this.beforeAndAfter(), this.outcome(), fold];
  }

  marked(text) {
    return new MarkedText(text, this.selection.pattern);
  }

  heading() {
    const { output, selection } = this;
    const names = [];
    for (const key of SET_KEYS) {
      const facet = selection.facets.get(key);
      const value = output.set.keys[key];
      if (!facet.narrows || value === undefined) continue;
      const label = output.set.labels[key] || value;
      names.push(["seed", "stage"].includes(key) && label === value ? `${key} ${value}` : label);
    }

    const own = { ...output.set.keys, record: output.record, beside: selection.rival };
    if (output.set.repeats) own.intervention = output.intervention;
    if (own.beside === output.set.keys[selection.table.rivalKey]) own.beside = null;
    const link = element("a", { href: linkTo("", own), title: "A link to this output" }, `record ${output.record}`);

    const tags = output.tags.filter(([key]) => selection.facets.get(key).narrows);
    const tagTexts = tags.map(([key, value]) => `${key.replace(/^tag\./, "")} ${value}`);
    if (output.id) tagTexts.unshift(`id ${output.id}`);
    return element(
      "h3",
      {},
      element("span", { class: `verdict ${output.verdict}` }, capitalised(inWords("verdict", output.verdict))),
      " " + names.map((name) => `${name} · `).join(""),
      link,
      " ",
      element("span", { class: "quiet tags" }, tagTexts.join(" · ")),
    );
  }

  problem() {
    const { problem, prompt } = this.output;
    if (!prompt) return [];

    const box = this.marked(problem).box();
    box.classList.add("problem");
    if (prompt.trim() === problem.trim()) return [box];

    const whole = this.marked(prompt);
    const fold = element("details", {}, element("summary", { class: "quiet" }, "The whole prompt"), whole.box());
    return [box, fold];
  }

  steps() {
    const output = this.output;
    const truth = this.marked(output.true_output).mark(output.true_mark, "true");
    const written = this.marked(output.output).mark(output.mark, "wrong");
    if (!output.steps) {
      const heading = output.judged_by_label ? "Label" : "True";
      const table = sideBySide([heading, "Written"], [element("tr", {}, cell(truth.box()), cell(written.box()))]);
      table.classList.toggle("long-reply", written.text.length > 3 * truth.text.length);
      return table;
    }

    let trueStart = 0;
    let start = 0;
    const answerNumber = Math.max(...output.steps.map(([number]) => number));
    const rows = output.steps.map(([number, state, trueEnd, end]) => {
      const name = number === answerNumber ? "Answer" : number;
      const remark = state === "right" ? null : element("span", { class: "state" }, inWords("state", state));
      const row = element(
        "tr",
        number === output.first_wrong_step ? { class: "first-wrong" } : {},
        element("th", { scope: "row" }, name),
        cell(truth.box(trueStart, trueEnd)),
        cell(element("div", { class: "judged" }, written.box(start, end), remark)),
      );
      [trueStart, start] = [trueEnd, end];
      return row;
    });
    return sideBySide(["Step", "True", "Written"], rows);
  }

  answer() {
    const { read, read_by: readBy, true_answer: trueAnswer, verdict } = this.output;
    const truth = verdict === "right" ? [] : [" The right answer is ", code(trueAnswer), "."];
    if (verdict === "cut_off") return element("p", {}, "The output reached the token limit.", ...truth);
    if (!read) return element("p", {}, "No answer could be read.", ...truth);

    const shown = verdict === "right" ? code(read) : withFirstOtherWord(read, trueAnswer);
    return element("p", { class: "answer" }, "Read ", shown, ` ${inWords("read_by", readBy)}.`, ...truth);
  }

  findings() {
    const output = this.output;
    const sentences = [];
    if (output.errors) sentences.push(capitalised(output.errors.map((name) => inWords("error", name)).join("; ")));
    if (output.computed_instead) sentences.push(`Its answer is also that of ${output.computed_instead.join(", ")}`);
    const reason = REASONS.judged_by_label[output.judged_by_label];
    if (reason) sentences.push(`Judged by its label: ${reason}`);
    if (output.mark && !output.steps) sentences.push("The mark is where the texts first differ");
    return element("p", { class: "quiet" }, sentences.map((sentence) => `${sentence}. `).join(""));
  }

  beforeAndAfter() {
    const output = this.output;
    const before = this.marked(output.output).mark(output.replaced_mark, "replaced");
    const after = this.marked(output.intervened).mark(output.planted_mark, "planted-token");
    after.mark(output.planted, "planted");
    return sideBySide(["Before", "After"], [element("tr", {}, cell(before.box()), cell(after.box()))]);
  }

  outcome() {
    const { intervention, intervened_step: step, outcome } = this.output;
    const place = step ? ` at ${intervention === "perturb" ? "token" : "step"} ${step}` : "";
    const reason = REASONS.outcome[outcome];
    const result = reason ? `not counted, since ${reason}` : element("b", {}, inWords("outcome", outcome));
    return element("p", { class: "outcome" }, "Intervention ", code(intervention), `${place}: `, result, ".");
  }
}

function sideBySide(headings, rows) {
  const cells = headings.map((text) => element("th", { scope: "col", class: text === "Step" ? "number" : "" }, text));
  const head = element("thead", {}, element("tr", {}, ...cells));
  return element("table", { class: "steps" }, head, element("tbody", {}, ...rows));
}

function cell(...children) {
  return element("td", {}, ...children);
}

function code(...children) {
  return element("span", { class: "text" }, ...children);
}

// An answer, with a mark on the first of its words that the true answer does not have there.
function withFirstOtherWord(answer, trueAnswer) {
  const words = answer.split(" ");
  const trueWords = trueAnswer.split(" ");
  const place = words.findIndex((word, index) => word !== trueWords[index]);
  if (place < 0) return code(answer);

  const before = words.slice(0, place).map((word) => `${word} `);
  const after = words.slice(place + 1).map((word) => ` ${word}`);
  return code(before.join(""), element("mark", { class: "wrong" }, words[place]), after.join(""));
}
