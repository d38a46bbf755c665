// Putting users' and models' text into the page. It only ever becomes text nodes.

const MOST_HITS = 200;

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// A text with marked spans. Their places count characters as Python does. Where two overlap, the earlier one shows.
class MarkedText {
  constructor(text, pattern) {
    this.text = text ?? "";
    this.marks = [];
    this.hits = [];
    this.characters = /[\uD800-\uDFFF]/.test(this.text) ? Array.from(this.text) : null;
    for (const hit of pattern ? this.text.matchAll(pattern) : []) {
      this.hits.push({ kind: "found", start: hit.index, stop: hit.index + hit[0].length });
      if (this.hits.length === MOST_HITS) break;
    }
  }

  mark(span, kind) {
    if (span) this.marks.push({ kind, start: this.offset(span[0]), stop: this.offset(span[1]) });
    return this;
  }

  // JavaScript counts a character such as an emoji twice.
  offset(place) {
    return this.characters ? this.characters.slice(0, place).join("").length : place;
  }

  // A box with the text from one place to another, without the white space around it.
  box(from = 0, to = Infinity) {
    const outerStart = this.offset(from);
    const outerStop = Math.min(this.offset(to), this.text.length);
    const part = this.text.slice(outerStart, outerStop);
    const start = outerStop - part.trimStart().length;
    const stop = start + part.trim().length;

    const isMissing = (mark) => mark.start === mark.stop;
    const isHere = (mark) => (mark.start > outerStart || from === 0) && mark.start <= outerStop;
    const missing = this.marks.filter((mark) => isMissing(mark) && isHere(mark));
    const spans = [...this.marks, ...this.hits].filter((mark) => mark.start < stop && mark.stop > start);

    const clamped = (place) => Math.max(start, Math.min(stop, place));
    const edges = [...spans, ...missing].flatMap((mark) => [clamped(mark.start), clamped(mark.stop)]);
    const cuts = [...new Set([start, stop, ...edges])].sort((a, b) => a - b);

    const box = element("div", { class: "text" });
    cuts.forEach((cut, index) => {
      for (const mark of missing.filter((mark) => clamped(mark.start) === cut)) {
        box.append(element("mark", { class: `${mark.kind} missing`, title: "Something is missing here" }));
      }
      const piece = this.text.slice(cut, cuts[index + 1] ?? cut);
      const mark = spans.find((span) => span.start <= cut && cut < span.stop);
      if (piece) box.append(mark ? element("mark", { class: mark.kind }, piece) : piece);
    });
    return box;
  }
}

// Show the first mark of each long text, or else its end, where the answer is. A keyboard can scroll it.
function scrollLongTexts(container) {
  const long = [...container.querySelectorAll("div.text")].filter((box) => box.scrollHeight > box.clientHeight + 1);
  for (const box of long) {
    const mark = box.querySelector("mark.found") ?? box.querySelector("mark");
    box.tabIndex = 0;
    box.scrollTop = mark ? mark.offsetTop - box.clientHeight / 2 : box.scrollHeight;
  }
}
