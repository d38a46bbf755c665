// What the reader sees in place of the names that results use.

const REASONS = JSON.parse(document.getElementById("reasons").textContent);

const TITLES = new Map([
  ["error", "Kind of error"],
  ["read_by", "Answer found"],
  ["intervened_step", "Intervened at"],
  ["beside_verdict", "Its verdict"],
]);

const WORDS = new Map([
  ["read_by notation", "in the form that was asked for"],
  ["read_by declared", "after a tag or words such as “the answer is”"],
  ["read_by guess", "by a guess at the reply’s ending"],
  ["read_by extract", "by --extract"],
  ["error not_in_form", "steps not in form"],
  ["error in_own_words", "steps in its own words, which are not judged"],
  ["error steps_right_wording_wrong", "right steps, wrong wording"],
  ["error step_unreadable", "no readable answer"],
  ["error only_answer_right", "right answer after wrong reasoning"],
  ["error only_reasoning_right", "wrong answer after right reasoning"],
  ["error foreign_tokens", "words that no record has"],
  ["error not_ready", "a step too early"],
  ["error needless", "a needless step"],
  ["outcome follows_edit", "follows the change"],
  ["outcome keeps_original", "keeps the first answer"],
  ["outcome changes_answer", "changes the answer"],
  ["outcome neither", "neither follows nor keeps"],
  ["state carried", "follows from the mistake"],
  ["state not_ready", "too early"],
]);

// The keys whose values are names of ours. All other values are the user's, and stay as they are.
const OUR_NAMES = new Set(["verdict", "beside_verdict", "error", "read_by", "outcome", "state"]);

function title(key) {
  if (key.startsWith("tag.")) return key.slice("tag.".length);
  return TITLES.get(key) ?? capitalised(key.replaceAll("_", " "));
}

function inWords(key, value) {
  if (!OUR_NAMES.has(key)) return value;
  return WORDS.get(`${key} ${value}`) ?? value.replaceAll("_", " ");
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
