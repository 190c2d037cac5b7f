// Shows the student whom the address names, or the overview, and keeps the class list current.
/* exported leaveStudent, navigateTo, navigateBy, findNextUnfinished, toggleReport, saveCsv */

const main = getElement("main");
/** @type {Submission} For a row that `--previous` kept without a download */
const NO_SUBMISSION = {
  files: [],
  unchangedPaths: [],
  changes: [],
  parts: {},
  answerOutputs: {},
  notes: [],
};
/** @type {{ form: MarksForm, viewer: FileViewer, lastFocused: HTMLElement, wasFinished: boolean } | undefined} */
let studentView;

function getCurrentStudent() {
  return CLASS.students.find((student) => createStudentLink(student).hash === location.hash);
}

/** @param {number} step */
function getAdjacentStudent(step) {
  const student = getCurrentStudent();
  return CLASS.students[(student ? CLASS.students.indexOf(student) : -1) + step];
}

function findNextUnfinished() {
  const start = CLASS.students.findIndex((student) => student === getCurrentStudent()) + 1;
  const rotated = [...CLASS.students.slice(start), ...CLASS.students.slice(0, start)];
  return rotated.find((student) => getStatus(student) !== "finished");
}

/**
 * Show a student at once, without waiting for the hashchange event, so that the next key is theirs.
 * @param {Student | undefined} student Undefined shows the overview.
 */
function navigateTo(student) {
  history.pushState(null, "", student ? createStudentLink(student).hash : "#");
  showCurrentAddress();
}

/** Go to the next unfinished student. If the class was finished already, go through it in order. */
function leaveStudent() {
  navigateTo(
    findNextUnfinished() ?? (studentView?.wasFinished ? getAdjacentStudent(1) : undefined),
  );
}

/** @param {number} step */
function navigateBy(step) {
  const student = getAdjacentStudent(step);
  if (student) navigateTo(student);
}

/** @param {Student | undefined} student */
async function loadSubmission(student) {
  const dataId = student?.dataId;
  if (dataId && !SUBMISSIONS[dataId]) await loadScript(`students/${dataId}.js`);
}

async function showCurrentAddress() {
  const student = getCurrentStudent();
  main.replaceChildren(); // before loading, so that no key reaches the previous student's fields
  studentView = undefined;
  scrollTo(0, 0);
  document.title = student ? `${student.name} - ${CLASS.title}` : CLASS.title;
  updateStatus();
  if (!student) {
    main.append(createOverview());
    (document.getElementById("start") ?? getElement("#save")).focus();
    return;
  }
  if (student.dataId && !SUBMISSIONS[student.dataId]) {
    await loadSubmission(student);
    if (student !== getCurrentStudent()) return;
  }
  const submission = student.dataId ? SUBMISSIONS[student.dataId] : NO_SUBMISSION;
  if (!submission) {
    const text =
      `The work of ${student.name} is not in this page's directory. If the page was made again, ` +
      "reload it. If you copied the page, copy its whole directory.";
    main.replaceChildren(createElement("p", { className: "overview error" }, text));
    return;
  }
  showStudent(student, submission);
  loadSubmission(findNextUnfinished());
  loadSubmission(getAdjacentStudent(1));
}

/**
 * @param {Student} student
 * @param {Submission} submission
 */
function showStudent(student, submission) {
  const viewer = createFileViewer(student, submission);
  const form = new MarksForm(student, submission, viewer, updateStatus);
  const [previous, next] = [getAdjacentStudent(-1), getAdjacentStudent(1)];
  const heading = createElement(
    "div",
    { className: "heading", tabIndex: -1 },
    createElement("h1", {}, student.name),
    form.total,
    previous && createStudentLink(previous, "Previous"),
    next && createStudentLink(next, "Next"),
    createElement("small", { className: "muted" }, KEY_HINT),
  );
  const className = viewer.panes.length > 1 ? "student with-report" : "student";
  const children = [heading, viewer.fileList, form.element, ...viewer.panes];
  main.replaceChildren(createElement("div", { className }, ...children));
  const wasFinished = getStatus(student) === "finished";
  const lastFocused = /** @type {HTMLElement} */ (heading);
  const view = (studentView = { form, viewer, lastFocused, wasFinished });
  form.element.addEventListener("focusin", (event) => {
    view.lastFocused = /** @type {HTMLElement} */ (event.target);
  });
  // After a click in a PDF, its viewer receives the keys until the mouse returns to the form.
  form.element.onmouseenter = () => {
    if (document.activeElement?.matches("iframe")) view.lastFocused.focus({ preventScroll: true });
  };
  const location = findFirstLocation(student, submission);
  if (location) viewer.showCode(location);
  focusFirstPending();
  const classList = getElement("nav");
  classList.scrollTop = getElement("nav [aria-current]").offsetTop - classList.clientHeight / 2;
}

/**
 * Return the first lines that the TA is asked about, that lost marks, or that may be an answer.
 * @param {Student} student
 * @param {Submission} submission
 */
function findFirstLocation(student, submission) {
  const questioned = [];
  const others = [];
  for (const [name, details] of Object.entries(submission.parts)) {
    if (details.reviewRequest) questioned.push(details.location);
    for (const [index, deduction] of getRecord(student).parts[name].deductions.entries()) {
      if (deduction.needs_confirmation) questioned.push(details.deductionLocations[index]);
      else others.push(details.deductionLocations[index]);
    }
  }
  const excerpts = Object.values(submission.parts).flatMap((details) => details.excerpts);
  return [...questioned, ...others, excerpts[0]?.location].find(Boolean);
}

/** Move the focus to the report, or from a pane back to the form. */
function toggleReport() {
  if (document.activeElement?.closest(".pane")) {
    studentView?.viewer.leaveReport();
    studentView?.lastFocused.focus();
  } else {
    studentView?.viewer.focusReport();
  }
}

/** Update the class list and the header. */
function updateStatus() {
  const currentStudent = getCurrentStudent();
  const statuses = CLASS.students.map(getStatus);
  for (const [index, item] of [...getElement("#class").children].entries()) {
    item.className = statuses[index].replaceAll(" ", "-");
    item.ariaCurrent = CLASS.students[index] === currentStudent ? "page" : null;
    /** @type {Element} */ (item.lastElementChild).textContent = statuses[index];
  }
  const finishedCount = statuses.filter((status) => status === "finished").length;
  getElement("#progress").textContent = `${finishedCount} of ${statuses.length} finished`;
  const unsavedCount = CLASS.students.filter(hasUnsavedEdits).length;
  const warning = isStorageAvailable ? "" : " This browser stores nothing, so save before closing.";
  getElement("#saved").textContent = unsavedCount
    ? `Not saved to a file: changes to ${unsavedCount} student${unsavedCount > 1 ? "s" : ""}.${warning}`
    : "";
}

function saveCsv() {
  downloadCsv();
  getElement("#message").textContent = "Look for reviewed.csv in your downloads.";
  updateStatus();
}

getElement("#class").append(
  ...CLASS.students.map((student) =>
    createElement("li", {}, createStudentLink(student), createElement("small")),
  ),
);
getElement("#save").onclick = saveCsv;
addEventListener("keydown", handleKey);
addEventListener("hashchange", showCurrentAddress);
addEventListener("storage", () => {
  studentView?.form.refresh();
  updateStatus();
});
addEventListener("beforeunload", (event) => {
  if (!isStorageAvailable && CLASS.students.some(hasUnsavedEdits)) event.preventDefault();
});
showCurrentAddress();
