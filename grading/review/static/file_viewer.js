// The list of a student's files, and the two panes that show their report and their code.
/* exported createFileViewer, createDownloadLink */

const REPORT_KINDS = ["pdf", "document", "text", "image"];
// A script cannot give the focus to Chromium's PDF viewer. Tab can, if the viewer has no toolbar.
const PDF_PARAMETERS = "view=FitH&toolbar=0&navpanes=0";
const EXTRACTION_NOTICE = "This is extracted text, without the layout. If in doubt: ";

/**
 * @param {Student} student
 * @param {Submission} submission
 * @returns {FileViewer}
 */
function createFileViewer(student, submission) {
  const { files } = submission;
  const reportFiles = files.filter((file) => REPORT_KINDS.includes(file.kind));
  const codePane = createPane("code");
  const reportPane = createPane("report");

  const numbersButton = createButton("Numbers", () => showNumbers());
  const entries = files.map((file) => createFileEntry(file, () => showFile(file)));

  function showNumbers() {
    reportPane.setEnlarged(false);
    codePane.show(numbersButton, "Numbers", createNumbersView(student, submission));
  }

  /** @param {SubmittedFile} file */
  function showFile(file) {
    const isCode = file.kind === "code";
    const [pane, otherPane] = isCode ? [codePane, reportPane] : [reportPane, codePane];
    otherPane.setEnlarged(false);
    pane.show(entries[files.indexOf(file)], file.path, createFileContent(file));
  }

  /** @param {SourceLocation} location */
  function showCode({ file, first, last }) {
    showFile(files[file]);
    const { content } = codePane;
    const lines = [...content.querySelectorAll("li")].slice(first - 1, last);
    for (const line of lines) line.className = "highlighted";
    if (lines.length) content.scrollTop = lines[0].offsetTop - content.clientHeight / 4;
  }

  /** Enlarge and focus the report, or else the code. */
  function focusReport() {
    const pane = reportFiles.length ? reportPane : codePane;
    codePane.setEnlarged(false);
    pane.setEnlarged(reportFiles.length > 0);
    pane.content.focus();
  }

  const firstCodeFile = files.find((file) => file.kind === "code");
  if (firstCodeFile) showFile(firstCodeFile);
  else if (student.dataId) showNumbers();
  if (reportFiles.length) showFile(reportFiles[0]);

  const fileList = createElement(
    "div",
    { className: "file-list" },
    student.dataId ? numbersButton : "This student is in none of the downloads.",
    ...insertDirectoryLabels(files, entries),
    createUnchangedList(submission.unchangedPaths),
  );
  const panes = reportFiles.length ? [reportPane.element, codePane.element] : [codePane.element];
  const leaveReport = () => reportPane.setEnlarged(false);
  return { fileList, panes, showCode, showFile, showNumbers, focusReport, leaveReport };
}

/**
 * @param {SubmittedFile} file
 * @param {() => void} show
 * @returns {HTMLElement}
 */
function createFileEntry(file, show) {
  const name = file.path.slice(file.path.lastIndexOf("/") + 1);
  let entry;
  if (file.kind === "download") entry = createDownloadLink(file, name);
  else if (file.kind === "name") entry = createElement("span", {}, name);
  else entry = createButton(name, show);
  entry.title = file.path;
  if (file.remark) entry.append(createElement("small", {}, ` (${file.remark})`));
  return entry;
}

/**
 * Return the entries, with a directory's path before each run of files in that directory.
 * @param {SubmittedFile[]} files
 * @param {HTMLElement[]} entries
 */
function insertDirectoryLabels(files, entries) {
  const directories = files.map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1));
  return entries.flatMap((entry, index) => {
    if (directories[index] === (directories[index - 1] ?? "")) return [entry];
    return [createElement("span", { className: "muted" }, directories[index] || "./"), entry];
  });
}

/** @param {string[]} paths */
function createUnchangedList(paths) {
  const summary = `${paths.length} unchanged from the starter`;
  return paths.length > 0 && createDetails(summary, paths.join(", "));
}

/** @param {string} className */
function createPane(className) {
  const title = createElement("b");
  const content = createElement("div", { className: "content", tabIndex: 0 });
  const enlargeButton = createButton("Enlarge", () => setEnlarged(!isEnlarged()), "enlarge");
  const bar = createElement("div", { className: "pane-bar" }, title, enlargeButton);
  const element = createElement("section", { className: `pane ${className}` }, bar, content);
  const isEnlarged = () => element.classList.contains("enlarged");
  /** @type {HTMLElement | undefined} */
  let pressedEntry;

  /** @param {boolean} value */
  function setEnlarged(value) {
    enlargeButton.ariaPressed = String(element.classList.toggle("enlarged", value));
  }

  /**
   * @param {HTMLElement} entry In the file list
   * @param {string} name
   * @param {HTMLElement} view
   */
  function show(entry, name, view) {
    if (pressedEntry) pressedEntry.ariaPressed = "false";
    pressedEntry = entry;
    entry.ariaPressed = "true";
    title.textContent = name;
    content.replaceChildren(view);
    content.scrollTop = 0;
  }
  return { element, content, setEnlarged, show };
}

/**
 * @param {SubmittedFile} file
 * @param {string} text
 */
function createDownloadLink({ link }, text) {
  const download = link.slice(link.lastIndexOf("/") + 1); // it begins with the student's name
  return createElement("a", { href: link, download, target: "_blank" }, text);
}

/** @param {SubmittedFile} file */
function createFileContent(file) {
  if (file.kind === "pdf") {
    // A new frame each time, or the browser's Back would step through the PDFs.
    const frame = createElement("iframe", {
      src: `${file.link}#${PDF_PARAMETERS}`,
      title: file.path,
    });
    const link = createElement("a", { href: file.link, target: "_blank" }, "Open in a new tab");
    const keys = `${ALT_KEY}+Enter, then Tab: scroll by keyboard. Shift+Tab: leave the PDF. `;
    const hint = createElement("small", { className: "muted" }, keys, link);
    return createElement("div", { className: "pdf" }, frame, hint);
  }
  if (file.kind === "image") return createElement("img", { src: file.link, alt: file.path });
  const notice = file.kind === "document" && EXTRACTION_NOTICE;
  const link =
    file.link &&
    createElement(
      "p",
      { className: "muted" },
      notice,
      createDownloadLink(file, "Open the file itself"),
    );
  if (file.kind === "code") {
    const lines = createElement("ol", { className: "lines" });
    for (const line of file.text.split("\n")) lines.append(createElement("li", {}, line));
    return createElement("div", {}, link, lines);
  }
  const view = createElement("div", { className: "document" }, link, file.text);
  for (const { text, image } of file.blocks) {
    view.append(image ? createElement("img", { src: image, alt: "A picture" }) : (text ?? ""));
  }
  return view;
}
