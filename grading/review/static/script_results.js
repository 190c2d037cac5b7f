// The Numbers view: the scripts' results with a student's learners, and changes to supplied code.
/* exported createNumbersView, createRunHeading */

const NUMBERS_EXPLANATION =
  "These numbers come from the course's scripts, run with this student's learners. Their own " +
  "scripts were not run, so a report made with other settings has other numbers. A number is " +
  "highlighted if it differs from the key's and comes from a part that did not pass.";
const NUMBERS_PENDING = "They are not computed yet. If grade.py is still running, look again soon.";
const UNSEEDED_WARNING =
  "This code draws random numbers without the script's seed, and two runs gave different " +
  "results. So the numbers in their report will differ from these.";

/**
 * @param {Student} student
 * @param {Submission} submission
 */
function createNumbersView({ dataId }, submission) {
  const runs = createElement("div", {}, "Loading.");
  loadScript(`students/${dataId}-numbers.js`).then(() => {
    runs.replaceChildren(...(SCRIPT_RUNS[dataId]?.flatMap(createRunResults) ?? [NUMBERS_PENDING]));
  });
  const changes = submission.changes.flatMap(({ title, diff }) => [
    createElement("h3", {}, title),
    createElement("pre", {}, diff),
  ]);
  const explanation = createElement("p", {}, NUMBERS_EXPLANATION);
  return createElement("div", { className: "numbers" }, ...changes, runs, explanation);
}

/** @param {ReferenceRun} run */
function createRunHeading({ command, dataset, remark }) {
  return [
    createElement("h3", {}, command),
    createElement("p", { className: "muted" }, `${dataset} ${remark}`),
  ];
}

/**
 * @param {ScriptRun} run
 * @param {number} scriptIndex
 */
function createRunResults(run, scriptIndex) {
  const referenceRun = CLASS.referenceRuns[scriptIndex];
  const rows = referenceRun.results.map(([label, expected], index) => {
    const [actual, isHighlighted] = run.results[index];
    const cell = isHighlighted ? createElement("mark", {}, actual) : actual || "not reached";
    return [label, cell, expected];
  });
  return [
    ...createRunHeading(referenceRun),
    createElement("p", { className: "error" }, run.isUnseeded && UNSEEDED_WARNING),
    createTable(["", "With their learners", "The key"], rows),
    createElement("p", {}, run.error),
  ];
}
