// The box of a manually graded part: the guide, the student's answer, and where else it may be.
/* exported createWrittenAnswer */

const MAX_EXPANDED_EXCERPTS = 3;
const MAX_EXPANDED_FILES = 4;

/**
 * @param {string} partName
 * @param {Submission} submission
 * @param {FileViewer} viewer
 * @returns {Child[]}
 */
function createWrittenAnswer(partName, submission, viewer) {
  const { functionName, guide, referenceAnswer } = CLASS.manualParts[partName];
  const guideItems = guide.map((line) => createElement("li", {}, line));
  const guidance = [
    createElement("ul", { className: "guide" }, ...guideItems),
    createDetails("The key's answer", createElement("pre", {}, referenceAnswer)),
  ];
  if (!submission.parts[partName]) return guidance;
  const { answerSource, excerpts } = submission.parts[partName];
  const { stdout = "", remark = "" } = submission.answerOutputs[partName] ?? {};
  const hasOutput = stdout.trim() !== "";
  const hasAnswer = hasOutput || answerSource !== "";
  const excerptViews = excerpts.map((excerpt) => createExcerpt(excerpt, submission, viewer));
  return [
    ...guidance,
    answerSource && createCaption("The student's function:"),
    answerSource && createElement("pre", {}, answerSource),
    hasOutput && createCaption("Given the key's errors, it prints:"),
    hasOutput && createElement("pre", {}, stdout),
    hasAnswer && remark && createCaption(remark),
    !hasAnswer &&
      createElement("p", {}, `No answer was found in ${functionName} in the graded files.`),
    ...collapseItems(excerptViews, MAX_EXPANDED_EXCERPTS),
    createOwnFileLinks(submission, viewer, hasAnswer || excerpts.length > 0),
  ];
}

/** @param {Child[]} children */
function createCaption(...children) {
  return createElement("p", { className: "muted" }, ...children);
}

/**
 * @param {HTMLElement[]} items
 * @param {number} expandedCount
 */
function collapseItems(items, expandedCount) {
  const remaining = items.slice(expandedCount);
  if (!remaining.length) return items;
  return [
    ...items.slice(0, expandedCount),
    createDetails(`${remaining.length} more`, ...remaining),
  ];
}

/**
 * @param {Excerpt} excerpt
 * @param {Submission} submission
 * @param {FileViewer} viewer
 */
function createExcerpt({ location, text }, { files }, viewer) {
  const { path, remark } = files[location.file];
  const link = createButton(
    `${path}, line ${location.first}`,
    () => viewer.showCode(location),
    "link",
  );
  const caption = createCaption("They also wrote, in", link, remark && `(${remark})`);
  return createElement("div", { className: "excerpt" }, caption, createElement("pre", {}, text));
}

/**
 * @param {Submission} submission
 * @param {FileViewer} viewer
 * @param {boolean} isTextShown Whether the box shows anything that the student wrote
 */
function createOwnFileLinks({ files }, viewer, isTextShown) {
  const links = files
    .filter((file) => file.mayBeReport)
    .map((file) => {
      if (file.kind === "name") return createElement("span", {}, ` ${file.path} (${file.remark}) `);
      if (file.kind === "download") return createDownloadLink(file, `${file.path} `);
      return createButton(file.path, () => viewer.showFile(file), "link");
    });
  if (!links.length) {
    return !isTextShown && createCaption("No file looks like a report. All are listed at the top.");
  }
  const label = isTextShown ? "There may be more in: " : "It may be in: ";
  return createElement("div", {}, label, ...collapseItems(links, MAX_EXPANDED_FILES));
}
