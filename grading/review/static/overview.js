// The overview of the class: open questions, totals, lost marks, and the key's results.
/* exported createOverview */

const BAND_WIDTH = 5; // marks in one bar of the totals
const MAX_EXPANDED_NAMES = 4;

function createOverview() {
  const { students, size, title } = CLASS;
  const firstUnfinished = students.find((student) => getStatus(student) !== "finished");
  const startLink =
    firstUnfinished &&
    createStudentLink(firstUnfinished, "Start with the first who is not finished");
  if (startLink) startLink.id = "start";
  const count = students.length === size ? `${size}` : `${students.length} of ${size}`;
  return createElement(
    "div",
    { className: "overview" },
    createElement("h1", {}, `${title}: ${count} student${size === 1 ? "" : "s"}`),
    createElement("p", {}, startLink || "Every student is finished. Save the CSV, and release it."),
    createSection("For a person", createQuestionTable()),
    createSection("The grader's totals", createTotalsChart()),
    createSection("Where marks were lost", createLossTable()),
    createSection("The key", ...createReferenceResults()),
  );
}

/**
 * @param {string} heading
 * @param {Child[]} children
 */
function createSection(heading, ...children) {
  return createElement("section", {}, createElement("h2", {}, heading), ...children);
}

/**
 * Return the students under each label that `getLabels` gives them.
 * @param {(student: Student) => string[]} getLabels
 */
function groupStudents(getLabels) {
  /** @type {Map<string, Student[]>} */
  const groups = new Map();
  for (const student of CLASS.students) {
    for (const label of new Set(getLabels(student))) {
      groups.set(label, [...(groups.get(label) ?? []), student]);
    }
  }
  return [...groups];
}

/** @param {string} text */
function capitalizeLabel(text) {
  return /^(gbar|predict|scikit)/.test(text) ? text : text[0].toUpperCase() + text.slice(1);
}

/** @param {Student[]} students */
function createStudentLinks(students) {
  const links = students.map((student) => createStudentLink(student));
  const list = createElement("span", { className: "links" }, ...links);
  if (students.length <= MAX_EXPANDED_NAMES) return list;
  return createDetails(`${students.length} names`, list);
}

function createQuestionTable() {
  const groups = groupStudents((student) => {
    const edits = getEdits(student);
    const conflicts = listConflicts(student, edits).map(() => "this browser has another edit");
    return [...listOpenItems(student, edits).map((item) => item.category), ...conflicts];
  });
  const rows = groups
    .toSorted(([, first], [, second]) => second.length - first.length)
    .map(([label, students]) => [
      capitalizeLabel(label),
      String(students.length),
      createStudentLinks(students),
    ]);
  return rows.length
    ? createTable(["Why", "Students", ""], rows)
    : createElement("p", {}, "Nobody.");
}

function createLossTable() {
  /** @type {Map<string, number>} */
  const pointsByCause = new Map();
  for (const [cause, points] of CLASS.students.flatMap((student) => student.losses)) {
    pointsByCause.set(cause, (pointsByCause.get(cause) ?? 0) + points);
  }
  const getPoints = (/** @type {string} */ cause) => roundPoints(pointsByCause.get(cause) ?? 0);
  const rows = groupStudents((student) => student.losses.map(([cause]) => cause))
    .toSorted(([first], [second]) => getPoints(second) - getPoints(first))
    .map(([cause, students]) => [
      capitalizeLabel(cause),
      String(getPoints(cause)),
      String(students.length),
      createStudentLinks(students),
    ]);
  if (!rows.length) return createElement("p", {}, "Nowhere.");
  return createTable(["Cause", "Marks", "Students", ""], rows);
}

/**
 * Return the sum of one field over the automatically graded parts, or null if one is null.
 * @param {Student} student
 * @param {"auto_points" | "max_points"} field
 */
function sumAutogradedParts(student, field) {
  const values = Object.entries(getRecord(student).parts)
    .filter(([name]) => !(name in CLASS.manualParts))
    .map(([, part]) => part[field] ?? NaN);
  const sum = values.reduce((total, value) => total + value);
  return Number.isNaN(sum) ? null : roundPoints(sum);
}

function createTotalsChart() {
  const { students, manualParts } = CLASS;
  const maximum = Math.max(...students.map((s) => sumAutogradedParts(s, "max_points") ?? 0));
  const totals = students.map((student) => sumAutogradedParts(student, "auto_points"));
  const knownTotals = totals.filter((total) => total !== null);
  const areIntegers = knownTotals.every(Number.isInteger);
  /** @type {[string, Student[]][]} */
  const bands = [];
  const topBand = maximum - (maximum % BAND_WIDTH);
  for (let low = topBand; low + BAND_WIDTH > Math.min(...knownTotals); low -= BAND_WIDTH) {
    const high = low + BAND_WIDTH;
    const members = students.filter((_, index) => {
      const total = totals[index];
      return total !== null && total >= low && total < high;
    });
    const upperBound =
      high > maximum || areIntegers ? `${Math.min(maximum, high - 1)}` : `under ${high}`;
    bands.push([low === maximum ? `${low}` : `${low} to ${upperBound}`, members]);
  }
  bands.push(["open", students.filter((_, index) => totals[index] === null)]);
  const rows = bands
    .filter(([, members]) => members.length)
    .map(([label, members]) => [
      createElement("span", { className: "nowrap" }, label),
      String(members.length),
      createElement("meter", { value: members.length, max: students.length }),
      createStudentLinks(members),
    ]);
  const manualNames = Object.keys(manualParts).join(" and ");
  const caption = `Out of ${maximum}${manualNames && `, without ${manualNames}`}, before any manual edit.`;
  const table = createTable(["Total", "Students", "", ""], rows);
  return createElement("div", {}, createElement("p", {}, caption), table);
}

function createReferenceResults() {
  const runs = CLASS.referenceRuns.flatMap((run) => [
    ...createRunHeading(run),
    createTable([], run.results),
  ]);
  const answers = Object.entries(CLASS.manualParts).flatMap(([name, { referenceAnswer }]) => [
    createElement("h3", {}, `The key's answer to ${name}`),
    createElement("pre", {}, referenceAnswer),
  ]);
  return [...runs, ...answers];
}
