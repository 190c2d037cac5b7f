// Builds the page's elements. A string always becomes a text node, and is never parsed as HTML.
/* exported createElement, createButton, createDetails, createStudentLink, createTable */
/* exported getElement, loadScript, SUBMISSIONS, SCRIPT_RUNS */

/** @type {Record<string, Submission>} By data ID. The scripts in students/ fill it. */
const SUBMISSIONS = {};
/** @type {Record<string, ScriptRun[]>} By data ID */
const SCRIPT_RUNS = {};

/**
 * Return a new element, without those `children` that are empty or false.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<NoInfer<HTMLElementTagNameMap[Tag]>>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * Return a button with an explicit tab index, without which Safari's Tab key skips it.
 * @param {string} label
 * @param {() => void} onclick
 */
function createButton(label, onclick, className = "") {
  return createElement("button", { type: "button", tabIndex: 0, className, onclick }, label);
}

/**
 * @param {string} summary
 * @param {Child[]} children
 */
function createDetails(summary, ...children) {
  return createElement("details", {}, createElement("summary", {}, summary), ...children);
}

/** @param {Student} student */
function createStudentLink(student, text = student.name) {
  return createElement("a", { href: `#${encodeURIComponent(student.name)}` }, text);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function createTable(headings, rows) {
  const header = createElement("tr", {}, ...headings.map((text) => createElement("th", {}, text)));
  const body = rows.map((row) =>
    createElement("tr", {}, ...row.map((cell) => createElement("td", {}, cell))),
  );
  return createElement("table", {}, header, ...body);
}

/** @param {string} selector Of an element that exists */
function getElement(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Run one of the page's data files. The promise also resolves if the file does not exist.
 * @param {string} src
 */
function loadScript(src) {
  return new Promise((resolve) => {
    const script = createElement("script", { src, onload: resolve, onerror: resolve });
    document.head.append(script);
    script.remove();
  });
}
